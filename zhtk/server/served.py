"""The model in service, and taking up a file that has replaced it."""

import os
from dataclasses import dataclass
from typing import Any

from zhtk.analysis.explain import Explainer
from zhtk.core.errors import ZhtkError
from zhtk.io.files.digests import file_digest
from zhtk.models.loading import load
from zhtk.models.model import Model

_WARM_UP = "你好，请问这个怎么办？ABC 123"


@dataclass(frozen=True)
class Loaded:
    model: Model
    about: dict[str, Any]

    @classmethod
    def open(cls, path: str, device: str) -> "Loaded":
        """Dictionaries and compiled code load here, so that no request waits for them."""
        model = load(path, device)
        if model.starts_from_text:
            model.predict(_WARM_UP)
            Explainer(model).add_explanations([{"text": _WARM_UP}])
        return cls(model, {"model": os.path.basename(path), "sha256": file_digest(path), **model.manifest()})


class ServedModel:
    def __init__(self, path: str, device: str) -> None:
        self._path, self._device = path, device
        self._stamp = self._file_stamp()
        self.current = Loaded.open(path, device)
        self.problem: str | None = None  # with the file that is there now

    def _file_stamp(self) -> tuple[int, ...]:
        try:
            status = os.stat(self._path)
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def refresh(self) -> bool:
        """Returns whether the file had changed. One that is half copied fails now, and changes again."""
        if (stamp := self._file_stamp()) == self._stamp:
            return False
        self._stamp = stamp
        try:
            self.current, self.problem = Loaded.open(self._path, self._device), None
        except ZhtkError as error:
            self.problem = str(error)
        except Exception as error:  # whatever is wrong with the new file, the old model goes on
            self.problem = f"{self._path} cannot be used ({type(error).__name__})"
        return True
