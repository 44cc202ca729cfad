"""A folder as a data set: one file a class, one subfolder a class, or train and test parts of those."""

import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from mimetypes import guess_type
from pathlib import Path

from zhtk.core.errors import DataError, listing
from zhtk.core.labels import class_name, listed
from zhtk.io.batch import Batch, Chunk, ReadOptions
from zhtk.io.files.decoding import BLOCK_BYTES, utf8_blocks
from zhtk.io.files.source import extension, whole
from zhtk.io.files.system_files import is_system_file
from zhtk.io.files.zips import open_zip
from zhtk.io.formats import rasa
from zhtk.io.formats.registry import RECORD_EXTENSIONS
from zhtk.io.splits import in_part, part_of, parts_among, wanted_parts, without_part
from zhtk.runtime.notes import listening, note

Entry = Path | zipfile.Path
# Reads one file in any format. The caller provides it, because a file may in turn be a zip of a folder.
ReadFile = Callable[[Entry, ReadOptions], Generator[Chunk, None, None]]

# A folder with one of these beside `data` is a whole Rasa project.
_RASA_PROJECT_FILES = {"domain.yml", "domain.yaml", "domain", "config.yml", "config.yaml"}
_RASA_SUBFOLDERS = {"data", "nlu"}


def folder_chunks(
    folder: Entry, options: ReadOptions, read_file: ReadFile, may_be_one_file: bool = False
) -> Iterator[Chunk]:
    entries = _entries(folder)
    data = [entry for entry in entries if entry.is_dir() or not _is_beside_data(entry)]
    if may_be_one_file and len(data) == 1:
        if data[0].is_dir():
            yield from folder_chunks(data[0], options, read_file, may_be_one_file=True)
        else:
            yield from read_file(data[0], options)
    elif options.format in (None, "rasa") and _has_rasa_intents(folder, options):
        yield from _rasa_folder(folder, options, read_file)
    elif parts := parts_among(list(map(_stem, data))):
        yield from _parts(folder, dict(zip(map(str, data), parts, strict=True)), data, options, read_file)
    else:
        yield from _classes(folder, entries, options, read_file)


def zip_chunks(content: bytes, source: str, options: ReadOptions, read_file: ReadFile) -> Iterator[Chunk]:
    """Yield the rows of the one file, or of the folder, that a zip file holds."""
    try:
        yield from folder_chunks(zipfile.Path(open_zip(content, source)), options, read_file, may_be_one_file=True)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:  # the last for a password
        raise DataError(f"{source}: not a readable zip file ({error})") from None


def _has_rasa_intents(entry: Entry, options: ReadOptions) -> bool:
    """Return whether a file has Rasa's intents, or a folder has such a file where Rasa keeps them."""
    if entry.is_dir():
        subfolders = [inner for inner in _entries(entry) if inner.is_dir() and inner.name in _RASA_SUBFOLDERS]
        files = [inner for inner in _entries(entry) if not inner.is_dir()]
        files += [file for subfolder in subfolders for file in _files(subfolder)]
        return any(_has_rasa_intents(file, options) for file in files)
    if extension(entry.name) not in rasa.EXTENSIONS or _is_beside_data(entry):
        return False
    try:
        with entry.open("rb") as file, listening(lambda _: None):
            blocks = utf8_blocks(iter(partial(file.read, BLOCK_BYTES), b""), str(entry), options.encoding)
            is_json = extension(entry.name) == ".json"  # its start is enough, and it may be a large file of rows
            return rasa.has_intents(next(blocks, b"") if is_json else whole(blocks, str(entry)))
    except (OSError, DataError):  # if the file is read for its rows, the error is reported then
        return False


def _rasa_folder(folder: Entry, options: ReadOptions, read_file: ReadFile) -> Iterator[Chunk]:
    """Yield the examples of a Rasa project, or of its data folder, and name the files that have none."""
    entries = {entry.name: entry for entry in _entries(folder)}
    if entries.keys() & _RASA_PROJECT_FILES and "data" in entries and _has_rasa_intents(entries["data"], options):
        note(f"{folder}: this is a Rasa project, so only its 'data' folder is read")
        yield from _rasa_folder(entries["data"], options, read_file)
        return
    files, others = [], []
    for file in _files(folder):
        if _has_rasa_intents(file, options):
            files.append(file)
        else:
            others.append(file.name)
    note(f"{folder}: reading Rasa's intents from {listing(file.name for file in files)}")
    if others:
        note(f"{folder}: not read, as they have no examples of intents: {listing(others)}")
    options = replace(options, format="rasa")
    parts = parts_among([str(file).removeprefix(str(folder)) for file in files])
    if parts and None not in parts:
        yield from _parts(folder, dict(zip(map(str, files), parts, strict=True)), files, options, read_file)
    else:
        for file in files:
            yield from read_file(file, options)


def _parts(
    folder: Entry, parts: dict[str, str | None], entries: list[Entry], options: ReadOptions, read_file: ReadFile
) -> Iterator[Chunk]:
    wanted = wanted_parts(list(parts.values()), str(folder), options)
    if others := [entry.name for entry in entries if not parts[str(entry)]]:
        note(f"{folder}: not read, as they are of no part: {listing(others)}")
    is_a_file_a_class = list(parts.values()).count("train") > 1
    for entry in entries:
        if (part := parts[str(entry)]) and part in wanted:
            if entry.is_dir():
                yield from in_part(folder_chunks(entry, options, read_file, may_be_one_file=True), part)
            elif is_a_file_a_class and options.format != "rasa" and extension(entry.name) not in RECORD_EXTENSIONS:
                yield from in_part(_labelled(entry, without_part(_stem(entry)), options, read_file), part)
            else:
                yield from in_part(read_file(entry, options), part)


def _classes(folder: Entry, entries: list[Entry], options: ReadOptions, read_file: ReadFile) -> Iterator[Chunk]:
    classes = [entry for entry in entries if entry.is_dir() and any(_files(entry))]
    loose = [entry for entry in entries if not entry.is_dir()]
    files = [] if classes else [entry for entry in loose if not _is_beside_data(entry)]
    if passed_over := [entry.name for entry in loose if entry not in files]:
        note(f"{folder}: not read, as they are no class: {listing(passed_over)}")
    parts = {part_of(_stem(file)) for file in files}
    share_a_part = len(parts) == 1 and None not in parts
    named_files = [(file, without_part(_stem(file)) if share_a_part else _stem(file)) for file in files]
    # A subfolder may hold a file for each row, so its first file speaks for it.
    samples = named_files or [(next(_files(subfolder)), subfolder.name) for subfolder in classes]
    if any(_has_own_labels(file, name, options, read_file) for file, name in samples):
        note(f"{folder}: its rows have labels of their own, so the names of its files and folders are not classes")
        for file in files or [file for subfolder in classes for file in _files(subfolder)]:
            if not _is_beside_data(file):
                is_plain_text = extension(file.name) not in RECORD_EXTENSIONS
                yield from read_file(file, replace(options, label_is_known=is_plain_text))
        return
    if samples and options.needs.labels:
        note(f"{folder}: the class of a row is the name of its {'folder' if classes else 'file'}")
    for file, name in named_files:
        yield from _labelled(file, name, options, read_file)
    for subfolder in classes:
        for file in _files(subfolder):
            if _is_foreign(file):
                note(f"{folder}: {extension(file.name)} files are not read")
            elif options.format or extension(file.name) in RECORD_EXTENSIONS:
                yield from _labelled(file, subfolder.name, options, read_file)
            else:
                chunks = list(_labelled(file, subfolder.name, options, read_file))
                yield partial(_document, chunks, str(file), subfolder.name)


def _has_own_labels(file: Entry, name: str, options: ReadOptions, read_file: ReadFile) -> bool:
    """Return whether the first rows of a file have a label other than the name that would be their class."""
    if _is_foreign(file):
        return False
    with listening(lambda _: None), closing(read_file(file, replace(options, label_is_known=True))) as chunks:
        first = next(chunks, None)
        batch = first() if first else Batch(str(file), [], [])
    labels = (class_name(label) for record in batch.records for label in listed(record.get("label")))
    return "label" in batch.choice.joined or any(label and label != name for label in labels)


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
    return [entry for entry in found if not entry.name.startswith(".") and not is_system_file(entry.name)]


def _files(folder: Entry) -> Iterator[Entry]:
    for entry in _entries(folder):
        if not entry.is_dir():
            yield entry
        elif not (isinstance(entry, Path) and entry.is_symlink()):
            yield from _files(entry)


def _labelled(file: Entry, label: str, options: ReadOptions, read_file: ReadFile) -> Iterator[Chunk]:
    for chunk in read_file(file, replace(options, label_is_known=True)):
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
