"""The bytes of a file or pipe, and the checks that they were all there."""

import os
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from io import FileIO
from itertools import chain

from zhtk.core.errors import DataError, UpstreamError
from zhtk.io.files import pipe_state
from zhtk.io.files.input_guard import PipedContent, protect, protect_content, protect_id

MAX_WHOLE_FILE_BYTES = 2 << 30
_PIPE_BYTES = 1 << 20


def extension(path: str) -> str:
    """In lower case, and ignoring `.gz`."""
    return os.path.splitext(path.lower().removesuffix(".gz"))[1]


def whole(pieces: Iterator[bytes], source: str) -> bytes:
    content = bytearray()
    for piece in pieces:
        content += piece
        if len(content) > MAX_WHOLE_FILE_BYTES:
            raise DataError(f"{source}: larger than the limit of {MAX_WHOLE_FILE_BYTES >> 30} GiB for its format")
    return bytes(content)


def is_plain_file(file: FileIO) -> bool:
    return stat.S_ISREG(os.fstat(file.fileno()).st_mode)


def pieces_of(file: FileIO, source: str, size: int) -> Iterator[bytes]:
    """Up to `size` bytes at a time, each as soon as it has arrived."""
    pieces = iter(lambda: file.read(size), b"")
    return _of_file(pieces, file, source) if is_plain_file(file) else _of_pipe(pieces, file)


def _of_file(pieces: Iterator[bytes], file: FileIO, source: str) -> Iterator[bytes]:
    protect(file.fileno(), may_be_rewritten=True)
    size = os.fstat(file.fileno()).st_size
    yield from pieces
    if os.fstat(file.fileno()).st_size < max(size, file.tell() if size else 0):
        raise DataError(f"{source} was cut short while it was read. Run again once nothing else writes to it")


def _of_pipe(pieces: Iterator[bytes], file: FileIO) -> Iterator[bytes]:
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # the usual 64 KiB make small batches, and the commands wait on each other
            fcntl.fcntl(file, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    if first := next(pieces, None):
        pieces = chain([first], pieces)
        # An earlier command says which files it read, and its output may well equal an old result.
        yield from pieces if pipe_state.has_mark(file.fileno()) else _protecting_content(pieces, file)
    upstream = pipe_state.read_mark(file.fileno())
    for identity in upstream.sources:
        protect_id(identity)
    for content in upstream.piped:
        protect_content(content, is_own=False)
    if upstream.failure:
        raise UpstreamError(upstream.failure)


def _protecting_content(pieces: Iterator[bytes], file: FileIO) -> Iterator[bytes]:
    """Yield the pieces, and protect whichever file another program has taken them from."""
    name = f"{os.getpid()}:{os.fstat(file.fileno()).st_ino}"
    size = checksum = announced_size = 0
    for piece in pieces:
        size, checksum = size + len(piece), zlib.crc32(piece, checksum)
        if size >= 2 * announced_size:  # a later `head` may stop this command before its input ends
            protect_content(PipedContent(name, size, checksum), is_own=True)
            announced_size = size
        yield piece
    protect_content(PipedContent(name, size, checksum), is_own=True)


def gunzipped(pieces: Iterator[bytes], size: int) -> Iterator[bytes]:
    """In bounded pieces, across the members that `cat a.gz b.gz` makes and the zeros that pad a tape block."""
    member = None
    for piece in pieces:
        while piece := piece if member else piece.lstrip(b"\0"):
            member = member or zlib.decompressobj(wbits=31)
            yield member.decompress(piece, size)
            piece = member.unused_data if member.eof else member.unconsumed_tail
            member = None if member.eof else member
    if member:
        raise zlib.error("it ends early")
