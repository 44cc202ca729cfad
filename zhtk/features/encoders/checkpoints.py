"""Finds the files of a pretrained checkpoint, in a folder or on the hub. This needs no PyTorch."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from zhtk.core.errors import DataError
from zhtk.features import hub

BERT = "google-bert/bert-base-chinese"
CONFIG = "config.json"
# The first of these that a checkpoint has is used. An index lists the files that the weights are split into.
_WEIGHT_FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
_VOCABULARY_FILES = (
    "tokenizer.json",
    "vocab.txt",
    "vocab.json",
    "spiece.model",
    "sentencepiece.bpe.model",
    "spm.model",
    "tokenizer.model",
)
_TOKENIZER_SETTINGS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt")


def checkpoint_files(name: str) -> list[Path]:
    """Return the paths that change whenever the checkpoint does.

    That is its folder, or else the file in the hub's cache that names the current revision.
    """
    if folder := local_folder(name):
        return [folder]
    with suppress(ImportError):
        from huggingface_hub.constants import HF_HUB_CACHE

        return [Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "refs", "main")]
    return []


def local_folder(name: str) -> Path | None:
    """Return the local folder with this name, or None if there is no such folder."""
    path = os.path.expanduser(name)
    return Path(path) if os.path.isdir(path) else None


def checkpoint_file(name: str, file: str) -> Path | None:
    """Return the path of one of a checkpoint's files, or None if it has no such file."""
    if folder := local_folder(name):
        return folder / file if (folder / file).is_file() else None
    with _hub_errors(name):
        return hub.fetch_file(name, file)


def folder_with(name: str, files: Sequence[str]) -> Path:
    """Return a folder that contains these files of the checkpoint."""
    if folder := local_folder(name):
        if missing := [file for file in files if not (folder / file).is_file()]:
            raise DataError(f"cannot load the checkpoint '{name}': the folder has no {missing[0]}")
        return folder
    with _hub_errors(name):
        return hub.fetch_folder(name, files)


@contextmanager
def _hub_errors(name: str) -> Iterator[None]:
    """Refuse a name that is not a hub name, and add advice to the error of a download that fails in this block."""
    if os.path.isfile(os.path.expanduser(name)):
        raise DataError(f"cannot load the checkpoint '{name}': it is a file. Give the folder that holds {CONFIG}")
    if not hub.is_hub_name(name):
        raise DataError(f"cannot load the checkpoint '{name}': there is no such folder")
    try:
        yield
    except hub.HubError as error:
        raise hub.HubError(f"{error}, or give a folder that holds the checkpoint") from None


def checkpoint_folder(name: str) -> Path:
    """Return a folder that contains the configuration, the tokenizer and the weights, and download what is missing."""
    if folder := local_folder(name):
        return folder
    cached_weights = _weight_files(name, hub.cached_file)
    has_vocabulary = any(hub.cached_file(name, file) for file in _VOCABULARY_FILES)
    if cached_weights and has_vocabulary:
        return folder_with(name, [CONFIG, *cached_weights])
    # The weights are downloaded last, so a cache that has the weights also has the other files.
    tokenizer_files = [file for file in (*_TOKENIZER_SETTINGS, *_VOCABULARY_FILES) if checkpoint_file(name, file)]
    weights = _weight_files(name, checkpoint_file)
    if not weights:
        raise DataError(f"cannot load the checkpoint '{name}': it has no {_WEIGHT_FILES[0]} or {_WEIGHT_FILES[2]}")
    return folder_with(name, [CONFIG, *tokenizer_files, *weights])


def _weight_files(name: str, find: Callable[[str, str], Path | None]) -> list[str]:
    """Return the names of the files that contain the weights. `find` looks for one file of the checkpoint."""
    for file in _WEIGHT_FILES:
        if path := find(name, file):
            if file.endswith(".json"):
                return [file, *sorted(set(json.loads(path.read_bytes())["weight_map"].values()))]
            return [file]
    return []
