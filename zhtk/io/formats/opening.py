"""Opens a file, folder or pipe, unpacks gzip and zip, and passes the content to the reader for its format."""

import os
import sys
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from zhtk.core.errors import DataError
from zhtk.io.batch import Chunk, ReadOptions
from zhtk.io.files.decoding import BLOCK_BYTES, MAX_LINE_BYTES, utf8_blocks
from zhtk.io.files.input_guard import protect_input
from zhtk.io.files.source import extension, gunzip, is_plain_file, read_all, read_pieces
from zhtk.io.formats import line_by_line
from zhtk.io.formats.code_fence import without_code_fence
from zhtk.io.formats.file_head import FileHead
from zhtk.io.formats.registry import BINARY_FORMATS, format_of_text, text_chunks

if TYPE_CHECKING:
    from zhtk.io.formats.folder import Entry

STDIN = "-"
_GZIP_SIGNATURE = b"\x1f\x8b"
# An OpenDocument file is a zip whose first member holds this type, uncompressed.
_OPEN_DOCUMENT_SHEET = b"mimetypeapplication/vnd.oasis.opendocument.spreadsheet"
_ZIP_HEADER_BYTES = 30  # before the name of the first member


def path_chunks(path: str, options: ReadOptions) -> Iterator[Chunk]:
    """Return the rows of a file, a folder or stdin."""
    if path == STDIN or not os.path.isdir(path):
        return file_chunks(path, options)
    from pathlib import Path

    from zhtk.io.formats.folder import folder_chunks

    return folder_chunks(Path(path), options, _entry_chunks)


def _entry_chunks(file: "Entry", options: ReadOptions) -> Generator[Chunk, None, None]:
    """Yield the rows of one file in a folder or in a zip file."""
    if isinstance(file, os.PathLike):
        protect_input(str(file))
        yield from file_chunks(str(file), options)
    else:
        with file.open("rb") as member:
            yield from stream_chunks(iter(partial(member.read, BLOCK_BYTES), b""), str(file), options, in_zip=True)


def file_chunks(path: str, options: ReadOptions) -> Iterator[Chunk]:
    """Yield the rows of one file, or of stdin."""
    source = "stdin" if path == STDIN else path
    # Unbuffered, so that a read returns what has arrived and holds no lock when the program exits.
    with (
        _read_errors_as_data_errors(source),
        open(sys.stdin.fileno() if path == STDIN else path, "rb", buffering=0, closefd=path != STDIN) as file,
    ):
        if path != STDIN or is_plain_file(file):
            options = _without_line_replies(options)
        yield from stream_chunks(read_pieces(file, source, BLOCK_BYTES), source, options)


@contextmanager
def _read_errors_as_data_errors(source: str) -> Iterator[None]:
    """Turn the errors of reading, unpacking and decoding into messages that name the source."""
    try:
        yield
    except OSError as error:
        raise DataError(f"cannot read {source}: {error.strerror or error}") from None
    except zlib.error as error:
        raise DataError(f"{source}: the gzip data is damaged ({error})") from None
    except UnicodeError as error:
        raise DataError(f"{source}: not text in that encoding ({error})") from None


def stream_chunks(pieces: Iterator[bytes], source: str, options: ReadOptions, in_zip: bool = False) -> Iterator[Chunk]:
    """Return the rows in a stream of bytes, in whatever format it has.

    `in_zip` means that the stream is a member of a zip file, so a further zip file is not unpacked.
    """
    first, pieces = _peek(pieces, whole_line=options.needs.answers_each_line)
    if options.needs.answers_each_line and line_by_line.starts_line_by_line(first, options):
        encoding = options.encoding or None
        if not encoding and not options.format:
            encoding = line_by_line.encoding_of_first_line(first)
        return line_by_line.line_by_line_chunks(utf8_blocks(pieces, source, encoding), source, options)
    if first.startswith(_GZIP_SIGNATURE):
        first, pieces = _peek(gunzip(pieces, BLOCK_BYTES))
        options = _without_line_replies(options)
    binary_format = next((name for name, format in BINARY_FORMATS.items() if first.startswith(format.signature)), None)
    # Any zip file has the signature of "xlsx". It is unpacked even with --from, which then applies to its members.
    if binary_format != "xlsx" and (options.format or binary_format) not in BINARY_FORMATS:
        blocks = utf8_blocks(pieces, source, options.encoding)
        if not options.needs.answers_each_line:
            blocks = without_code_fence(blocks, source)
        return _text_chunks(FileHead(blocks, source, options))
    protect_input(source)  # output written over this file would not be in the same format
    content = read_all(pieces, source)
    if content.startswith(_OPEN_DOCUMENT_SHEET, _ZIP_HEADER_BYTES) or (binary_format and extension(source) == ".ods"):
        raise DataError(f"{source}: zhtk does not read OpenDocument spreadsheets (.ods). Save it as .xlsx or .csv")
    if binary_format == "xlsx" and not in_zip:
        from zhtk.io.files.zips import is_plain_zip

        if is_plain_zip(content, source):
            from zhtk.io.formats.folder import zip_chunks

            return zip_chunks(content, source, _without_line_replies(options), _entry_chunks)
    return BINARY_FORMATS[binary_format or str(options.format)].read(content, source, options)


def _without_line_replies(options: ReadOptions) -> ReadOptions:
    """Return the options for a file or for compressed input, where no program waits for a reply to each line."""
    return replace(options, needs=replace(options.needs, answers_each_line=False))


def _peek(pieces: Iterator[bytes], whole_line: bool = False) -> tuple[bytes, Iterator[bytes]]:
    """Return the first piece, or with `whole_line` at least a whole line, and an iterator that still has all pieces."""
    first = b""
    for piece in pieces:
        first += piece
        if not whole_line or b"\n" in piece or len(first) > MAX_LINE_BYTES:
            break
    return first, chain([first], pieces)


def _text_chunks(head: FileHead) -> Iterator[Chunk]:
    if head.options.needs.answers_each_line and _is_line_by_line(head):
        return line_by_line.line_by_line_chunks(head.blocks, head.source, head.options)
    return text_chunks(head, format_of_text(head)) if head.content.strip() else iter(())


def _is_line_by_line(head: FileHead) -> bool:
    """Return whether several lines that arrived together are records or texts, and not a table or JSON document."""
    from zhtk.io.formats.separator import find_separator

    if b"\r" in head.content and b"\n" not in head.content:  # a file with the line ends of old Macs
        return False
    if not head.options.format and line_by_line.is_text_in_brackets(head.content):
        return True
    format = format_of_text(head)
    if format is None:
        return not find_separator(head.content, head.source, head.options, is_table=False)
    return format in ("jsonl", "lines")
