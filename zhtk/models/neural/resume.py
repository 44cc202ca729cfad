"""Saves an unfinished training run, so that `--resume` can continue it."""

import pickle
from contextlib import suppress
from dataclasses import asdict
from hashlib import sha256
from typing import Any

import orjson
import torch
from platformdirs import user_cache_path

from zhtk.core.errors import DataError
from zhtk.core.options import Settings
from zhtk.core.version import VERSION
from zhtk.features.encoders.batches import Sequences
from zhtk.io.files.atomic import atomic_write
from zhtk.models.base import Examples
from zhtk.runtime.notes import note


class Checkpoint:
    """Reads and writes one run's checkpoint file, in the user's cache.

    The file's name is a digest of the run's rows and parameters.
    """

    def __init__(self, name: str, settings: Settings, rows: Sequences, examples: Examples) -> None:
        digest = sha256(orjson.dumps([VERSION, name, asdict(settings), examples.seed]))
        for array in rows.bounds, rows.columns, examples.classes, examples.groups:
            digest.update(array.tobytes())
        self._path = user_cache_path("zhtk") / "checkpoints" / digest.hexdigest()[:24]

    def write(self, snapshot: dict[str, Any]) -> bool:
        """Save the snapshot, and return whether that worked. A failure gives a note, not an error."""
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic_write(str(self._path)) as file:
                torch.save(snapshot, file)
        except (OSError, DataError, RuntimeError) as error:
            note(f"this run cannot be resumed if it is interrupted: {error}")
            return False
        return True

    def read(self) -> Any:
        """Return the saved snapshot, or None if there is none or it cannot be read."""
        with suppress(OSError, RuntimeError, EOFError, pickle.UnpicklingError):
            return torch.load(self._path, "cpu", weights_only=True)
        return None

    def remove(self) -> None:
        with suppress(OSError):
            self._path.unlink()
