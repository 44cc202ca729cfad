"""Finds and loads pretrained word vectors: from a spaCy model (installed, or on the hub), or from a file or folder."""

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
_MAX_WORDS = 100_000  # max words to read from a file (most common first); all are saved in the model
_SPACY_KEYS, _SPACY_VECTORS = "vocab/key2row", "vocab/vectors"
_SPACY_FILES = (_SPACY_KEYS, _SPACY_VECTORS)
_FILE_ENDINGS = (".vec", ".txt", ".bin", ".gz")


def load_vectors(name: str) -> WordVectors:
    """Return the word vectors with this name or path. The result is cached, so folds and grid cells share it."""
    path = _find_locally(name) or _fetch_from_hub(name)
    version = tuple((file.stat().st_mtime_ns, file.stat().st_size) for file in _files_of(path))
    return _read(path.resolve(), version)


def vector_files(name: str) -> list[Path]:
    """Return the files that change whenever these vectors do. Nothing is downloaded."""
    path = _find_locally(name)
    return checkpoint_files(name) if path is None else _files_of(path)


def _files_of(path: Path) -> list[Path]:
    return [path / file for file in _SPACY_FILES] if path.is_dir() else [path]


def _find_locally(name: str) -> Path | None:
    """Return the file or spaCy folder that the name refers to, or None if the vectors must come from the hub."""
    if os.path.exists(path := os.path.expanduser(name)):
        return _find_in_folder(Path(path)) if os.path.isdir(path) else Path(path)
    package = name.removeprefix("spacy/")
    installed = find_spec(package) if package.isidentifier() else None  # not imported, as that would need spaCy
    if installed and installed.submodule_search_locations:
        return _find_in_folder(Path(installed.submodule_search_locations[0]))
    if "/" not in name or not hub.is_hub_name(name) or name.lower().endswith(_FILE_ENDINGS):
        raise DataError(f"cannot read the word vectors {name}: no such file or folder")
    return None


def _find_in_folder(folder: Path) -> Path:
    """Return the spaCy model in this folder or up to two levels below it, or else its only file of vectors."""
    patterns = _SPACY_KEYS, f"*/{_SPACY_KEYS}", f"*/*/{_SPACY_KEYS}"
    models = [keys_file.parents[1] for pattern in patterns for keys_file in sorted(folder.glob(pattern))]
    if models and (models[0] / _SPACY_VECTORS).is_file():
        return models[0]
    files = [file for file in folder.iterdir() if file.name.lower().endswith(_FILE_ENDINGS)]
    if len(files) != 1:
        raise DataError(f"{folder} holds neither a spaCy model with vectors nor just one file of them. Name the file")
    return files[0]


def _fetch_from_hub(name: str) -> Path:
    try:
        return hub.fetch_folder(name, _SPACY_FILES)
    except hub.HubError as error:
        raise DataError(f"{error}, or fetch the word vectors elsewhere and use --set vectors=FOLDER") from None


@lru_cache(maxsize=1)
def _read(path: Path, _version: object) -> WordVectors:
    """Read the vectors. `_version` is only part of the cache's key, so that a changed file is read again."""
    progress("reading word vectors")
    if path.is_dir():
        return _read_spacy(path)
    embeddings = Embeddings.read(str(path), _MAX_WORDS)
    if len(embeddings.words) == _MAX_WORDS:
        note(f"using the first {_MAX_WORDS:,} words of {path.name}")
    if len(embeddings.words) < 2 or not np.isfinite(embeddings.table).all():
        raise DataError(f"{path} has fewer than two word vectors, or some that are not numbers")
    return WordVectors.from_table(murmur_hashes(embeddings.words), np.arange(len(embeddings.words)), embeddings.table)


def _read_spacy(folder: Path) -> WordVectors:
    import msgpack

    try:
        row_of_key = msgpack.unpackb((folder / _SPACY_KEYS).read_bytes(), strict_map_key=False)
        keys = np.fromiter(row_of_key.keys(), np.uint64)
        table_rows = np.fromiter(row_of_key.values(), np.int32)
        vectors = np.load(folder / _SPACY_VECTORS, allow_pickle=False)
    except (OSError, ValueError, TypeError, AttributeError, EOFError, OverflowError) as error:
        raise DataError(f"cannot read the word vectors in {folder}: {error}") from None
    if not len(keys) or vectors.ndim != 2 or not 0 <= table_rows.min() <= table_rows.max() < len(vectors):
        raise DataError(f"the spaCy model in {folder} has no word vectors. Use one whose name ends in _md or _lg")
    return WordVectors.from_table(keys, table_rows, vectors)
