"""Reads a folder or a zip file as one data set.

These layouts are recognised:

- a file for each class, with a text on each line: `体育.txt`, `财经.txt`
- a subfolder for each class, with a text in each file: `体育/1.txt`, `财经/2.txt`
- a file or subfolder for each split: `train.csv`, `test.csv`
- a Rasa project, or its `data` folder
"""

import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from mimetypes import guess_type
from pathlib import Path

from zhtk.core.errors import DataError, join_names
from zhtk.core.labels import as_label_list, class_name
from zhtk.io.batch import Batch, Chunk, ReadOptions
from zhtk.io.columns.cell_values import ID_OR_DATE, is_label_like
from zhtk.io.files.decoding import BLOCK_BYTES, utf8_blocks
from zhtk.io.files.source import extension, read_all
from zhtk.io.files.system_files import is_system_file
from zhtk.io.files.zips import open_zip
from zhtk.io.formats import rasa
from zhtk.io.formats.registry import RECORD_EXTENSIONS
from zhtk.io.splits import detect_splits, select_splits, split_in_name, with_split_field, without_split_name
from zhtk.runtime.notes import note, note_handler

Entry = Path | zipfile.Path  # a file or folder, on disk or inside a zip file
# Reads one file in any format. The caller provides it, because a file may in turn be a zip of a folder.
ReadFile = Callable[[Entry, ReadOptions], Generator[Chunk, None, None]]

# A folder with one of these files beside `data` is a whole Rasa project.
_RASA_PROJECT_FILES = {"domain.yml", "domain.yaml", "domain", "config.yml", "config.yaml"}
_RASA_SUBFOLDERS = {"data", "nlu"}
_MIN_ROWS_FOR_LABELS = 4  # in fewer rows, values may repeat by chance


def folder_chunks(
    folder: Entry, options: ReadOptions, read_file: ReadFile, may_be_one_file: bool = False
) -> Iterator[Chunk]:
    """Yield the rows of a folder, in whichever layout it has.

    With `may_be_one_file`, a folder with a single entry is read as that entry, whose name is then not a class.
    """
    entries = _visible_entries(folder)
    data_entries = [entry for entry in entries if entry.is_dir() or not _is_not_data(entry)]
    if may_be_one_file and len(data_entries) == 1:
        if data_entries[0].is_dir():
            yield from folder_chunks(data_entries[0], options, read_file, may_be_one_file=True)
        else:
            yield from read_file(data_entries[0], options)
    elif options.format in (None, "rasa") and _has_rasa_intents(folder, options):
        yield from _rasa_folder_chunks(folder, options, read_file)
    elif splits := detect_splits(list(map(_stem, data_entries))):
        yield from _split_chunks(folder, data_entries, splits, options, read_file)
    else:
        yield from _class_chunks(folder, entries, options, read_file)


def zip_chunks(content: bytes, source: str, options: ReadOptions, read_file: ReadFile) -> Iterator[Chunk]:
    """Yield the rows of the one file, or of the folder, that a zip file contains."""
    try:
        yield from folder_chunks(zipfile.Path(open_zip(content, source)), options, read_file, may_be_one_file=True)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
    ) as error:  # RuntimeError means that the zip file has a password
        raise DataError(f"{source}: not a readable zip file ({error})") from None


def _has_rasa_intents(entry: Entry, options: ReadOptions) -> bool:
    """Return whether a file has Rasa's intents, or a folder has a file of intents in Rasa's usual place."""
    if entry.is_dir():
        subfolders = [inner for inner in _visible_entries(entry) if inner.is_dir() and inner.name in _RASA_SUBFOLDERS]
        files = [inner for inner in _visible_entries(entry) if not inner.is_dir()]
        files += [file for subfolder in subfolders for file in _all_files(subfolder)]
        return any(_has_rasa_intents(file, options) for file in files)
    if extension(entry.name) not in rasa.EXTENSIONS or _is_not_data(entry):
        return False
    try:
        with entry.open("rb") as file, note_handler(lambda _: None):
            blocks = utf8_blocks(iter(partial(file.read, BLOCK_BYTES), b""), str(entry), options.encoding)
            is_json = extension(entry.name) == ".json"  # its start is enough, and it may be a large file of rows
            return rasa.has_intents(next(blocks, b"") if is_json else read_all(blocks, str(entry)))
    except (OSError, DataError):  # if the file is read for its rows, the error is reported then
        return False


def _rasa_folder_chunks(folder: Entry, options: ReadOptions, read_file: ReadFile) -> Iterator[Chunk]:
    """Yield the examples of a Rasa project, or of its data folder, and name the files that have no examples."""
    entries = {entry.name: entry for entry in _visible_entries(folder)}
    if entries.keys() & _RASA_PROJECT_FILES and "data" in entries and _has_rasa_intents(entries["data"], options):
        note(f"{folder}: this is a Rasa project, so only its 'data' folder is read")
        yield from _rasa_folder_chunks(entries["data"], options, read_file)
        return
    files, others = [], []
    for file in _all_files(folder):
        if _has_rasa_intents(file, options):
            files.append(file)
        else:
            others.append(file.name)
    note(f"{folder}: reading Rasa's intents from {join_names(file.name for file in files)}")
    if others:
        note(f"{folder}: not read, as they have no examples of intents: {join_names(others)}")
    options = replace(options, format="rasa")
    splits = detect_splits([str(file).removeprefix(str(folder)) for file in files])
    if splits and None not in splits:
        yield from _split_chunks(folder, files, splits, options, read_file)
    else:
        for file in files:
            yield from read_file(file, options)


def _split_chunks(
    folder: Entry, entries: list[Entry], splits: Sequence[str | None], options: ReadOptions, read_file: ReadFile
) -> Iterator[Chunk]:
    """Yield the rows of the splits that the command needs, from entries such as `train.csv` and `test/`.

    `splits` has the split of each entry, or None if its name gives none.
    """
    wanted = select_splits(list(splits), str(folder), options)
    if skipped := [entry.name for entry, split in zip(entries, splits, strict=True) if not split]:
        note(f"{folder}: not read, as their names do not say train, valid or test: {join_names(skipped)}")
    has_file_per_class = splits.count("train") > 1  # such as `train_pos.txt` and `train_neg.txt`
    for entry, split in zip(entries, splits, strict=True):
        if not split or split not in wanted:
            continue
        if entry.is_dir():
            chunks = folder_chunks(entry, options, read_file, may_be_one_file=True)
        elif has_file_per_class and options.format != "rasa" and extension(entry.name) not in RECORD_EXTENSIONS:
            chunks = _labelled_chunks(entry, without_split_name(_stem(entry)), options, read_file)
        else:
            chunks = read_file(entry, options)
        yield from with_split_field(chunks, split)


def _class_chunks(folder: Entry, entries: list[Entry], options: ReadOptions, read_file: ReadFile) -> Iterator[Chunk]:
    """Yield the rows of a folder with a subfolder or a file for each class. With both, only subfolders are read."""
    subfolders = [entry for entry in entries if entry.is_dir() and any(_all_files(entry))]
    loose_files = [entry for entry in entries if not entry.is_dir()]
    files = [] if subfolders else [entry for entry in loose_files if not _is_not_data(entry)]
    if skipped := [entry.name for entry in loose_files if entry not in files]:
        note(f"{folder}: not read, as they belong to no class: {join_names(skipped)}")
    # If every name has the same split, as in `train_pos.txt` and `train_neg.txt`, the classes are `pos` and `neg`.
    splits = {split_in_name(_stem(file)) for file in files}
    share_a_split = len(splits) == 1 and None not in splits
    files_and_classes = [(file, without_split_name(_stem(file)) if share_a_split else _stem(file)) for file in files]

    # A subfolder may contain a file for each row, so only its first file is checked.
    samples = files_and_classes or [(next(_all_files(subfolder)), subfolder.name) for subfolder in subfolders]
    has_label_column = any(
        _has_unnamed_label_column(file, name, options, read_file) for file, name in files_and_classes
    )
    if has_label_column or any(_has_own_labels(file, name, options, read_file) for file, name in samples):
        note(f"{folder}: its rows have labels of their own, so the names of its files and folders are not classes")
        for file in files or [file for subfolder in subfolders for file in _all_files(subfolder)]:
            if not _is_not_data(file):
                is_plain_text = not has_label_column and extension(file.name) not in RECORD_EXTENSIONS
                yield from read_file(file, replace(options, label_is_known=is_plain_text))
        return

    if samples and options.needs.labels:
        note(f"{folder}: the class of a row is the name of its {'folder' if subfolders else 'file'}")
    for file, name in files_and_classes:
        yield from _labelled_chunks(file, name, options, read_file)
    for subfolder in subfolders:
        for file in _all_files(subfolder):
            if _is_unsupported(file):
                note(f"{folder}: {extension(file.name)} files are not read")
            elif options.format or extension(file.name) in RECORD_EXTENSIONS:
                yield from _labelled_chunks(file, subfolder.name, options, read_file)
            else:
                chunks = list(_labelled_chunks(file, subfolder.name, options, read_file))
                yield partial(_whole_file_as_row, chunks, str(file), subfolder.name)


def _has_own_labels(file: Entry, name: str, options: ReadOptions, read_file: ReadFile) -> bool:
    """Return whether a file's first rows have a label other than `name`, as a `一月.csv` with a 类别 column does."""
    if _is_unsupported(file):
        return False
    batch = _first_batch(file, replace(options, label_is_known=True), read_file)
    labels = (class_name(label) for record in batch.records for label in as_label_list(record.get("label")))
    return "label" in batch.choice.joined or any(label and label != name for label in labels)


def _has_unnamed_label_column(file: Entry, name: str, options: ReadOptions, read_file: ReadFile) -> bool:
    """Return whether a file is a table with labels but no header, such as lines of `发票丢了<TAB>发票`.

    A column of different numbers may be the classes or, in a file such as `好评.txt`, ratings. This ambiguity raises an
    error.
    """
    try:
        batch = _first_batch(file, options, read_file)
    except DataError:  # the file is not a table. If it cannot be read as lines either, the error is reported then
        return False
    has_named_label = bool(batch.choice.columns.label) and not options.label_field
    if not batch.choice.is_table or has_named_label:
        return False
    labels = [label for record in batch.records if isinstance(label := record.get("label"), str) and label.strip()]
    if not labels or options.label_field:
        return any(label != name for label in labels)
    if len(labels) < _MIN_ROWS_FOR_LABELS or not is_label_like(labels):
        return False
    are_numbers = all(ID_OR_DATE.fullmatch(label.strip()) for label in labels)
    if len(set(labels)) == 1:  # every text may start with the same greeting and a comma
        return are_numbers or labels[0].strip() == name
    if are_numbers and options.needs.labels:
        raise DataError(
            f"{file}: the class could be the file's name, or the number in each line. For the name, give "
            "--from lines. For the number, give --text-field and --label-field, each with its column's number"
        )
    return True


def _first_batch(file: Entry, options: ReadOptions, read_file: ReadFile) -> Batch:
    """Return the first rows of a file, without any notes about them."""
    with note_handler(lambda _: None), closing(read_file(file, options)) as chunks:
        first = next(chunks, None)
        return first() if first else Batch(str(file), [], [])


def _stem(entry: Entry) -> str:
    """Return a folder's name, or a file's name without its extension and `.gz`."""
    return entry.name if entry.is_dir() else Path(entry.name.removesuffix(".gz")).stem


def _is_not_data(file: Entry) -> bool:
    """Return whether the file is a README, a licence, or of a type that zhtk does not read."""
    return _stem(file).lower() in ("readme", "license") or _is_unsupported(file)


def _is_unsupported(file: Entry) -> bool:
    """Return whether the file is an image, a recording, a video, a PDF or Word document, or a zip file."""
    mime_type = guess_type(file.name)[0] or ""
    return mime_type.startswith(("image/", "audio/", "video/")) or extension(file.name) in (
        ".pdf",
        ".doc",
        ".docx",
        ".zip",
    )


def _visible_entries(folder: Entry) -> list[Entry]:
    """Return a folder's entries in order of name, without hidden files and system files."""
    try:
        entries: list[Entry] = list(folder.iterdir())
    except OSError as error:
        raise DataError(f"cannot read {folder}: {error.strerror}") from None
    entries.sort(key=lambda entry: entry.name)
    return [entry for entry in entries if not entry.name.startswith(".") and not is_system_file(entry.name)]


def _all_files(folder: Entry) -> Iterator[Entry]:
    """Yield the files in a folder and in its subfolders. Links to folders are not followed."""
    for entry in _visible_entries(folder):
        if not entry.is_dir():
            yield entry
        elif not (isinstance(entry, Path) and entry.is_symlink()):
            yield from _all_files(entry)


def _labelled_chunks(file: Entry, label: str, options: ReadOptions, read_file: ReadFile) -> Iterator[Chunk]:
    """Yield a file's rows, and give the label to each row that has no `label` field."""
    for chunk in read_file(file, replace(options, label_is_known=True)):
        yield partial(_with_label, chunk, label)


def _with_label(chunk: Chunk, label: str) -> Batch:
    batch = chunk()
    for record in batch.records:
        record.setdefault("label", label)
    return batch


def _whole_file_as_row(chunks: list[Chunk], source: str, label: str) -> Batch:
    """Return a batch of one row, whose text is all the lines of a file."""
    batches = [chunk() for chunk in chunks]
    if problems := [problem for batch in batches for problem in batch.problems]:
        return Batch(source, [], [], problems=problems[:1])
    text = "\n".join(record["text"] for batch in batches for record in batch.records)
    return Batch(source, [{"text": text, "label": label}], [1])
