"""Gets files from the Hugging Face hub: from its cache first, and from the network only if the hub answers soon.

The hub's own client asks the network even for a cached file, and keeps trying for minutes where the hub is blocked.
"""

import os
import re
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from zhtk.core.errors import DataError
from zhtk.runtime.notes import note

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_OFFICIAL_ENDPOINT = "https://huggingface.co"
_SECONDS_TO_ANSWER = 6  # a hub that takes longer to answer counts as unreachable
_SECONDS_TO_REMEMBER = 60  # how long a silent hub is not asked again, so that each fold does not wait for it
_LARGE_BYTES = 10_000_000  # the user is told about a download of this size or more

# For each endpoint that did not answer: when that was, and the cause.
_failures: dict[str, tuple[float, str]] = {}


class HubError(DataError):
    """Raised when a file cannot be downloaded. The message ends in advice, to which callers add an alternative."""


def is_hub_name(name: str) -> bool:
    """Return whether the name has the form of a model's name on the hub."""
    return bool(_HUB_NAME.fullmatch(name)) and ".." not in name and "--" not in name


def cached_file(name: str, file: str) -> Path | None:
    """Return the cache's copy of a model's file, or None. This never uses the network."""
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(name, file)
    return Path(cached) if isinstance(cached, str) else None


def fetch_file(name: str, file: str) -> Path | None:
    """Return the path of a model's file, after downloading it if need be, or None if the model has no such file."""
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(name, file)
    if cached is not None:  # a path, or the cache's record that there is no such file
        return Path(cached) if isinstance(cached, str) else None
    _avoid_xet_with_a_mirror()
    size = _ask_file_size(name, file)
    if size >= _LARGE_BYTES:
        note(f"downloading {name}, {size / 1e6:,.0f} MB, once")
    try:
        return Path(huggingface_hub.hf_hub_download(name, file))
    except Exception as error:  # the hub's client raises the errors of whichever HTTP library it uses
        # Some mirrors do not say what was not found, and the client then raises an error about the connection.
        if 404 in (_status_of(error), _status_of(error.__cause__)):
            return None
        raise _unreachable(name, _first_line(error)) from None


def fetch_folder(name: str, files: Sequence[str]) -> Path:
    """Return the cache's folder of one revision of a model, after downloading those of these files that it lacks."""
    folders = _fetch_each(name, files)
    if len(folders) > 1:  # the cache held an older revision than the one that a download found
        folders = _fetch_each(name, files)
    if len(folders) > 1:
        raise _unreachable(name, "the hub gives its files from different revisions")
    return folders.pop()


def _fetch_each(name: str, files: Sequence[str]) -> set[Path]:
    """Fetch these files, and return the folders that hold them. Each revision has its own folder."""
    folders = set()
    for file in files:
        path = fetch_file(name, file)
        if path is None:
            raise HubError(f"cannot download '{name}': the hub has no such model with a file '{file}'. Check the name")
        folders.add(path.parents[file.count("/")])
    return folders


def _avoid_xet_with_a_mirror() -> None:
    """Make large files come from the mirror too. By default they come from Xet's own host, which is blocked as well."""
    from huggingface_hub import constants

    if constants.ENDPOINT != _OFFICIAL_ENDPOINT and "HF_HUB_DISABLE_XET" not in os.environ:
        constants.HF_HUB_DISABLE_XET = True  # the client has read the environment already


def _ask_file_size(name: str, file: str) -> int:
    """Ask once for the file's size, and raise a HubError unless the hub answers soon. A missing file has size 0."""
    import huggingface_hub
    from huggingface_hub import constants
    from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

    failure = _failures.get(constants.ENDPOINT)
    if failure and time.monotonic() - failure[0] < _SECONDS_TO_REMEMBER:
        raise _unreachable(name, failure[1])
    outcomes: list[int | Exception] = []

    def ask() -> None:
        try:
            url = huggingface_hub.hf_hub_url(name, file)
            outcomes.append(huggingface_hub.get_hf_file_metadata(url, timeout=2 * _SECONDS_TO_ANSWER).size or 0)
        except Exception as error:
            outcomes.append(error)

    # The client's timeout starts again for each of the host's addresses, and does not cover looking them up.
    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(_SECONDS_TO_ANSWER)
    if not outcomes:
        cause = f"the hub did not answer within {_SECONDS_TO_ANSWER} seconds"
        _failures[constants.ENDPOINT] = time.monotonic(), cause
        raise _unreachable(name, cause)
    outcome = outcomes[0]
    if isinstance(outcome, int):
        return outcome
    if isinstance(outcome, GatedRepoError):
        raise HubError(f"cannot download '{name}': it is gated. Accept its terms on the hub and set HF_TOKEN")
    if isinstance(outcome, RepositoryNotFoundError):
        raise HubError(f"'{name}' is neither a folder here nor a public model on the hub. Check the name")
    if _status_of(outcome) == 404:
        return 0
    if _status_of(outcome) in (401, 403):
        raise _unreachable(name, f"the hub refused with status {_status_of(outcome)}, so the name may be wrong")
    raise _unreachable(name, _first_line(outcome))


def _unreachable(name: str, cause: str) -> HubError:
    return HubError(f"cannot download '{name}': {cause}. Set HF_ENDPOINT to a mirror of the Hugging Face hub")


def _status_of(error: BaseException | None) -> int | None:
    """Return the HTTP status of a failed request, or None if the error has none."""
    return getattr(getattr(error, "response", None), "status_code", None)


def _first_line(error: Exception) -> str:
    return (str(error).strip() or repr(error)).splitlines()[0].rstrip(".")
