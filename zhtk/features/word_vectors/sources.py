"""Where pretrained word vectors come from: a spaCy model, installed or on a hub, or a user's folder or file."""

import os
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from zhtk.core.errors import DataError
from zhtk.features import hub
from zhtk.features.encoders.checkpoints import checkpoint_files
from zhtk.features.word_vectors.murmur import murmur_hashes
from zhtk.features.word_vectors.pretrained import WordVectors
from zhtk.features.word_vectors.word2vec import Embeddings
from zhtk.runtime.notes import note, progress

DEFAULT_VECTORS = "spacy/zh_core_web_md"
MOST_WORDS = 100_000  # of a file, which lists the commonest first. They all go into the model
_SPACY_FILES = ("vocab/key2row", "vocab/vectors")
_FILE_ENDINGS = (".vec", ".txt", ".bin", ".gz")


def load_vectors(name: str) -> WordVectors:
    """The result is shared, so that folds and grid cells read the files once."""
    path = _on_this_machine(name) or _from_the_hub(name)
    return _read(path.resolve(), tuple((file.stat().st_mtime_ns, file.stat().st_size) for file in _files_of(path)))


def vector_files(name: str) -> list[Path]:
    """What stands for their contents."""
    path = _on_this_machine(name)
    return checkpoint_files(name) if path is None else _files_of(path)


def _files_of(path: Path) -> list[Path]:
    return [path / file for file in _SPACY_FILES] if path.is_dir() else [path]


def _on_this_machine(name: str) -> Path | None:
    if os.path.exists(path := os.path.expanduser(name)):
        return _within(Path(path)) if os.path.isdir(path) else Path(path)
    package = name.removeprefix("spacy/")
    installed = find_spec(package) if package.isidentifier() else None  # found, and not imported: that needs spaCy
    if installed and installed.submodule_search_locations:
        return _within(Path(installed.submodule_search_locations[0]))
    if "/" not in name or not hub.is_hub_name(name) or name.lower().endswith(_FILE_ENDINGS):
        raise DataError(f"cannot read the word vectors {name}: no such file or folder")
    return None


def _within(folder: Path) -> Path:
    """A spaCy model in the folder, at any depth that its packages use, or else the folder's one file of vectors."""
    models = [found.parents[1] for depth in range(3) for found in sorted(folder.glob("*/" * depth + _SPACY_FILES[0]))]
    if models and (models[0] / _SPACY_FILES[1]).is_file():
        return models[0]
    files = [file for file in folder.iterdir() if file.name.lower().endswith(_FILE_ENDINGS)]
    if len(files) != 1:
        raise DataError(f"{folder} holds neither a spaCy model with vectors nor just one file of them. Name the file")
    return files[0]


def _from_the_hub(name: str) -> Path:
    try:
        return hub.fetch_folder(name, _SPACY_FILES)
    except hub.HubError as error:
        raise DataError(f"{error}, or fetch the word vectors elsewhere and use --set vectors=FOLDER") from None


@lru_cache(maxsize=1)
def _read(path: Path, _version: object) -> WordVectors:
    progress("reading word vectors")
    if path.is_dir():
        return _read_spacy(path)
    found = Embeddings.read(str(path), MOST_WORDS)
    if len(found.words) == MOST_WORDS:
        note(f"using the first {MOST_WORDS:,} words of {path.name}")
    if len(found.words) < 2 or not np.isfinite(found.table).all():
        raise DataError(f"{path} has fewer than two word vectors, or some that are not numbers")
    return WordVectors.of(murmur_hashes(found.words), np.arange(len(found.words)), found.table)


def _read_spacy(folder: Path) -> WordVectors:
    import msgpack

    try:
        place_of = msgpack.unpackb((folder / _SPACY_FILES[0]).read_bytes(), strict_map_key=False)
        keys, places = np.fromiter(place_of.keys(), np.uint64), np.fromiter(place_of.values(), np.int32)
        vectors = np.load(folder / _SPACY_FILES[1], allow_pickle=False)
    except (OSError, ValueError, TypeError, AttributeError, EOFError, OverflowError) as error:
        raise DataError(f"cannot read the word vectors in {folder}: {error}") from None
    if not len(keys) or vectors.ndim != 2 or not 0 <= places.min() <= places.max() < len(vectors):
        raise DataError(f"the spaCy model in {folder} has no word vectors. Those that end in _md or _lg have")
    return WordVectors.of(keys, places, vectors)
