"""A folder as a data set: one file a class, one subfolder a class, or train and test parts of those."""

import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from mimetypes import guess_type
from pathlib import Path

from zhtk.core.errors import DataError, listing
from zhtk.io.batch import Batch, Chunk, ReadOptions
from zhtk.io.opening import file_chunks, stream_chunks
from zhtk.io.parts import in_part, part_of, parts_among, wanted_parts, without_part
from zhtk.io.protection import protect
from zhtk.io.source import extension
from zhtk.io.text import BLOCK_BYTES
from zhtk.runtime.notes import note

Entry = Path | zipfile.Path

_RECORD_FILES = {".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx", ".xls", ".parquet", ".yml", ".yaml"}
_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}


def folder_chunks(folder: Entry, options: ReadOptions, may_be_one_file: bool = False) -> Iterator[Chunk]:
    entries = _entries(folder)
    data = [entry for entry in entries if entry.is_dir() or not _is_beside_data(entry)]
    if may_be_one_file and len(data) == 1:
        yield from folder_chunks(data[0], options, True) if data[0].is_dir() else _read(data[0], options)
    elif parts := parts_among(list(map(_stem, data))):
        yield from _parts(folder, dict(zip(map(str, data), parts, strict=True)), data, options)
    else:
        yield from _classes(folder, entries, options)


def _parts(folder: Entry, parts: dict[str, str | None], entries: list[Entry], options: ReadOptions) -> Iterator[Chunk]:
    wanted = wanted_parts(list(parts.values()), str(folder), options)
    if others := [entry.name for entry in entries if not parts[str(entry)]]:
        note(f"{folder}: not read, as they are of no part: {listing(others)}")
    is_a_file_a_class = list(parts.values()).count("train") > 1
    for entry in entries:
        if (part := parts[str(entry)]) and part in wanted:
            if entry.is_dir():
                yield from in_part(folder_chunks(entry, options, may_be_one_file=True), part)
            elif is_a_file_a_class and extension(entry.name) not in _RECORD_FILES:
                yield from in_part(_labelled(entry, without_part(_stem(entry)), options), part)
            else:
                yield from in_part(_read(entry, options), part)


def _classes(folder: Entry, entries: list[Entry], options: ReadOptions) -> Iterator[Chunk]:
    classes = [entry for entry in entries if entry.is_dir() and any(_files(entry))]
    loose = [entry for entry in entries if not entry.is_dir()]
    files = [] if classes else [entry for entry in loose if not _is_beside_data(entry)]
    if passed_over := [entry.name for entry in loose if entry not in files]:
        note(f"{folder}: not read, as they are no class: {listing(passed_over)}")
    parts = {part_of(_stem(file)) for file in files}
    for file in files:
        share_a_part = len(parts) == 1 and None not in parts
        yield from _labelled(file, without_part(_stem(file)) if share_a_part else _stem(file), options)
    for subfolder in classes:
        for file in _files(subfolder):
            if _is_foreign(file):
                note(f"{folder}: {extension(file.name)} files are not read")
            elif options.format or extension(file.name) in _RECORD_FILES:
                yield from _labelled(file, subfolder.name, options)
            else:
                yield partial(_document, list(_labelled(file, subfolder.name, options)), str(file), subfolder.name)


def _stem(entry: Entry) -> str:
    return entry.name if entry.is_dir() else Path(entry.name.removesuffix(".gz")).stem


def _is_beside_data(file: Entry) -> bool:
    return _stem(file).lower() in ("readme", "license") or _is_foreign(file)


def _is_foreign(file: Entry) -> bool:
    kind = guess_type(file.name)[0] or ""
    return kind.startswith(("image/", "audio/", "video/")) or extension(file.name) in (".pdf", ".doc", ".docx", ".zip")


def _entries(folder: Entry) -> list[Entry]:
    try:
        found: list[Entry] = list(folder.iterdir())
    except OSError as error:
        raise DataError(f"cannot read {folder}: {error.strerror}") from None
    found.sort(key=lambda entry: entry.name)
    return [e for e in found if not e.name.startswith((".", "~$")) and e.name.lower() not in _SYSTEM_FILES]


def _files(folder: Entry) -> Iterator[Entry]:
    for entry in _entries(folder):
        if not entry.is_dir():
            yield entry
        elif not (isinstance(entry, Path) and entry.is_symlink()):
            yield from _files(entry)


def _read(file: Entry, options: ReadOptions) -> Iterator[Chunk]:
    if isinstance(file, Path):
        protect(str(file))
        yield from file_chunks(str(file), options)
    else:
        with file.open("rb") as member:
            yield from stream_chunks(iter(partial(member.read, BLOCK_BYTES), b""), str(file), options, in_zip=True)


def _labelled(file: Entry, label: str, options: ReadOptions) -> Iterator[Chunk]:
    if not options.format and not options.separator and extension(file.name) not in _RECORD_FILES:
        options = replace(options, format="lines")
    for chunk in _read(file, replace(options, label_is_known=True)):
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
