"""Detects the encoding of a stream of bytes, and converts the stream to blocks of whole lines in UTF-8."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from zhtk.core.errors import DataError
from zhtk.io.files.input_guard import protect_input
from zhtk.runtime.notes import note

BLOCK_BYTES = 1 << 18  # how much is read at a time
MAX_LINE_BYTES = 32 << 20
UNDECODABLE_MESSAGE = "not valid text in the encoding that the file starts in. Save it as UTF-8, or give --encoding"

_SAMPLE_LINES = 200  # how many lines decide whether a source is UTF-8
_MIN_RELIABLE_SAMPLE_BYTES = 60  # an encoding that is detected from fewer bytes gets a note
_CANDIDATE_ENCODINGS = ["utf_8", "gb18030", "big5hkscs", "utf_16"]
# Files that `cat` has joined have a BOM on later lines too. The pattern starts with a literal, which is quick to find.
_BOM_AT_LINE_START = re.compile(rb"\xef\xbb\xbf(?<![^\r\n]...)(?:\xef\xbb\xbf)*")

# An undecodable byte becomes 0xFF, which is never UTF-8, so only the row that contains it is refused.
codecs.register_error("zhtk.invalid_byte", lambda error: ("\udcff", error.end))


def utf8_blocks(pieces: Iterable[bytes], source: str, encoding: str | None = None) -> Iterator[bytes]:
    """Yield blocks of whole UTF-8 lines without BOMs, each as soon as it has arrived.

    `pieces` may be cut anywhere. `source` is the name for messages. The encoding is detected if it is None.
    """
    for block in _whole_lines(_to_utf8(iter(pieces), source, encoding), source):
        yield _BOM_AT_LINE_START.sub(b"", block)


def count_lines(block: bytes) -> int:
    """Return the number of line feeds in the block, or the number of carriage returns if it has none."""
    return len(block) - len(block.replace(b"\n", b"")) or block.count(b"\r")  # twice as quick as `count`


def read_text(path: str, encoding: str | None = None) -> str:
    """Return all the text of a file. The encoding is detected if it is None."""
    protect_input(path)
    try:
        with open(path, "rb") as file:
            content = b"".join(utf8_blocks(iter(lambda: file.read(BLOCK_BYTES), b""), path, encoding))
        return decode(content, path)
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None


def decode(content: bytes, source: str) -> str:
    """Decode UTF-8. If that fails, the error gives the line."""
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        raise DataError(f"{source}, line {count_lines(content[: error.start]) + 1}: {UNDECODABLE_MESSAGE}") from None


def _to_utf8(pieces: Iterator[bytes], source: str, encoding: str | None) -> Iterator[bytes]:
    """Yield the pieces in UTF-8.

    Leading ASCII is passed on at once. The encoding is detected from the first line that has other bytes.
    """
    sample = b""
    if not encoding:
        sampled = bytearray()
        for piece in pieces:
            if not sampled and piece.isascii():
                yield piece
                continue
            after_ascii = piece if sampled else piece.lstrip(bytes(range(128)))
            sampled += piece
            if b"\n" in after_ascii or b"\r" in after_ascii or len(sampled) > MAX_LINE_BYTES:
                break
        sample = bytes(sampled)
        is_too_long = len(sample) > MAX_LINE_BYTES  # `_whole_lines` will refuse it
        encoding = "utf_8" if is_too_long else _detect_encoding(sample, source)
    if codecs.lookup(encoding).name == "utf-8":
        yield from chain([sample], pieces)
        return
    for text in codecs.iterdecode(chain([sample], pieces), encoding, "zhtk.invalid_byte"):
        yield text.encode(errors="surrogateescape")


def _detect_encoding(sample: bytes, source: str) -> str:
    """Return the name of the sample's encoding.

    The encoding is UTF-8 if at least half of the non-ASCII lines are valid UTF-8. The other lines then become bad rows.
    Otherwise charset_normalizer decides.
    """
    sample = _without_unfinished_line(sample)
    lines = [line for line in sample.splitlines() if not line.isascii()]
    if 2 * sum(map(can_decode, lines[:_SAMPLE_LINES])) >= len(lines[:_SAMPLE_LINES]):
        return "utf_8"
    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=_CANDIDATE_ENCODINGS, threshold=100, preemptive_behaviour=False).best()
    if best is None:
        raise DataError(
            f"{source}: not text in UTF-8, GBK, Big5 or UTF-16, or some of its bytes are broken. Name the encoding, "
            "as in --encoding gb18030, to see which line; --on-error skip then skips that line"
        )
    if len(sample) < _MIN_RELIABLE_SAMPLE_BYTES:
        note(
            f"{source}: too little text to detect the encoding reliably. It was read as {best.encoding}; see --encoding"
        )
    return best.encoding


def _without_unfinished_line(sample: bytes) -> bytes:
    """Cut the sample at its last line end, because a read can end inside a character.

    The sample stays whole if it is very short, or if only ASCII would be left.
    """
    end = (sample.rfind(b"\n") + 1) or (sample.rfind(b"\r") + 1)
    if sample[:end].isascii() or len(sample) < _MIN_RELIABLE_SAMPLE_BYTES:
        return sample
    if b"\0" in sample:  # UTF-16, which needs an even number of bytes
        end -= end % 2
    return sample[:end]


def can_decode(content: bytes, encoding: str = "utf_8") -> bool:
    try:
        content.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True


def _whole_lines(pieces: Iterable[bytes], source: str) -> Iterator[bytes]:
    """Regroup the pieces into blocks that end at the end of a line."""
    unfinished: list[bytes] = []
    unfinished_bytes = 0
    line = 1
    for piece in pieces:
        end = piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1
        if end:
            block = b"".join([*unfinished, piece[:end]])
            yield block
            line += count_lines(block)
            unfinished = []
            unfinished_bytes = 0
        unfinished.append(piece[end:])
        unfinished_bytes += len(piece) - end
        if unfinished_bytes > MAX_LINE_BYTES:
            raise DataError(f"{source}, line {line}: longer than the limit of {MAX_LINE_BYTES >> 20} MiB per line")
    if unfinished_bytes:
        yield b"".join(unfinished)
