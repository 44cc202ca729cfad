"""A folder as a data set: one file a class, or one subfolder a class."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from mimetypes import guess_type
from pathlib import Path

from zhtk.core.errors import DataError, listing
from zhtk.io.batch import Batch, Chunk, ReadOptions
from zhtk.io.formats import extension, file_chunks
from zhtk.io.protection import protect
from zhtk.runtime.notes import note

_RECORD_FILES = {".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx", ".xls", ".parquet"}
_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}


def folder_chunks(path: str, options: ReadOptions) -> Iterator[Chunk]:
    entries = _entries(Path(path))
    classes = [entry for entry in entries if entry.is_dir() and any(_files(entry))]
    loose = [entry for entry in entries if not entry.is_dir()]
    passed_over = (
        loose if classes else [entry for entry in loose if entry.stem.lower() == "readme" or _is_foreign(entry)]
    )
    if passed_over:
        note(f"{path}: not read, as they are no class: {listing(entry.name for entry in passed_over)}")
    for file in loose:
        if file not in passed_over:
            yield from _labelled(file, Path(file.name.removesuffix(".gz")).stem, options)
    for folder in classes:
        for file in _files(folder):
            if _is_foreign(file):
                note(f"{path}: {extension(file.name)} files are not read")
            elif options.format or extension(file.name) in _RECORD_FILES:
                yield from _labelled(file, folder.name, options)
            else:
                yield partial(_document, list(_labelled(file, folder.name, options)), str(file), folder.name)


def _is_foreign(file: Path) -> bool:
    kind = guess_type(file.name)[0] or ""
    return kind.startswith(("image/", "audio/", "video/")) or extension(file.name) in (".pdf", ".doc", ".docx", ".zip")


def _entries(folder: Path) -> list[Path]:
    try:
        found = sorted(folder.iterdir())
    except OSError as error:
        raise DataError(f"cannot read {folder}: {error.strerror}") from None
    return [e for e in found if not e.name.startswith((".", "~$")) and e.name.lower() not in _SYSTEM_FILES]


def _files(folder: Path) -> Iterator[Path]:
    for entry in _entries(folder):
        if not entry.is_dir():
            yield entry
        elif not entry.is_symlink():
            yield from _files(entry)


def _labelled(file: Path, label: str, options: ReadOptions) -> Iterator[Chunk]:
    protect(str(file))
    if not options.format and extension(file.name) not in _RECORD_FILES:
        options = replace(options, format="lines")
    for chunk in file_chunks(str(file), replace(options, label_is_known=True)):
        yield partial(_with_label, chunk, label)


def _with_label(chunk: Chunk, label: str) -> Batch:
    batch = chunk()
    for record in batch.records:
        record.setdefault("label", label)
    return batch


def _document(chunks: list[Chunk], source: str, label: str) -> Batch:
    """A whole file as one text."""
    batches = [chunk() for chunk in chunks]
    if problems := [problem for batch in batches for problem in batch.problems]:
        return Batch(source, [], [], problems=problems[:1])
    text = "\n".join(record["text"] for batch in batches for record in batch.records)
    return Batch(source, [{"text": text, "label": label}], [1])
