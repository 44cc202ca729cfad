"""Bytes in any supported encoding, as blocks of whole UTF-8 lines."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from zhtk.core.errors import DataError
from zhtk.io.files.input_guard import protect
from zhtk.runtime.notes import note

BLOCK_BYTES = 1 << 18
MAX_LINE_BYTES = 32 << 20
UNDECODABLE = "not valid text in the encoding that the file starts in. Save it as UTF-8, or give --encoding"

_SAMPLE_LINES = 200
_FEW_BYTES = 60
_ENCODINGS = ["utf_8", "gb18030", "big5hkscs", "utf_16"]
_MARKS = re.compile(rb"\xef\xbb\xbf(?<![^\r\n]...)(?:\xef\xbb\xbf)*")  # at a line's start. A literal first is quick

# An undecodable byte becomes 0xFF, which is never UTF-8, so the row that holds it is the one refused.
codecs.register_error("zhtk.mark", lambda error: ("\udcff", error.end))


def utf8_blocks(pieces: Iterable[bytes], source: str, encoding: str | None = None) -> Iterator[bytes]:
    """Blocks that end at a line's end, each yielded as soon as it has arrived."""
    for block in _whole_lines(_transcode(iter(pieces), source, encoding), source):
        yield _MARKS.sub(b"", block)


def count_lines(block: bytes) -> int:
    return len(block) - len(block.replace(b"\n", b"")) or block.count(b"\r")  # twice as quick as `count`


def read_text(path: str, encoding: str | None = None) -> str:
    protect(path)
    try:
        with open(path, "rb") as file:
            content = b"".join(utf8_blocks(iter(lambda: file.read(BLOCK_BYTES), b""), path, encoding))
        return decode(content, path)
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None


def decode(content: bytes, source: str) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        raise DataError(f"{source}, line {count_lines(content[: error.start]) + 1}: {UNDECODABLE}") from None


def _transcode(pieces: Iterator[bytes], source: str, encoding: str | None) -> Iterator[bytes]:
    # ASCII reads the same in every candidate, so the one decision waits for the first other bytes.
    sample = b""
    if not encoding:
        sampled = bytearray()
        for piece in pieces:
            if not sampled and piece.isascii():
                yield piece
                continue
            unseen = piece if sampled else piece.lstrip(bytes(range(128)))
            sampled += piece
            if b"\n" in unseen or b"\r" in unseen or len(sampled) > MAX_LINE_BYTES:
                break
        sample = bytes(sampled)
        encoding = _detect(sample, source) if len(sample) <= MAX_LINE_BYTES else "utf_8"  # to be refused for its length
    if codecs.lookup(encoding).name == "utf-8":
        yield from chain([sample], pieces)
        return
    for text in codecs.iterdecode(chain([sample], pieces), encoding, "zhtk.mark"):
        yield text.encode(errors="surrogateescape")


def _detect(sample: bytes, source: str) -> str:
    """UTF-8 is what pipes carry, and its broken lines are bad rows. Anything else is the library's to name."""
    # A read can end inside a character, or inside UTF-16's line end.
    end = (sample.rfind(b"\n") + 1) or (sample.rfind(b"\r") + 1)
    sample = (
        sample if sample[:end].isascii() or len(sample) < _FEW_BYTES else sample[: end - end % 2 * (b"\0" in sample)]
    )
    lines = [line for line in sample.splitlines() if not line.isascii()]
    if 2 * sum(map(is_valid, lines[:_SAMPLE_LINES])) >= len(lines[:_SAMPLE_LINES]):
        return "utf_8"
    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False).best()
    if best is None:
        raise DataError(
            f"{source}: not text in UTF-8, GBK, Big5 or UTF-16, or some of its bytes are broken. Name the encoding, "
            "as in --encoding gb18030, to see which line; --on-error skip then passes over it"
        )
    if len(sample) < _FEW_BYTES:
        note(f"{source}: so little text leaves the encoding unsure. It was read as {best.encoding}; see --encoding")
    return best.encoding


def is_valid(content: bytes, encoding: str = "utf_8") -> bool:
    try:
        content.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True


def _whole_lines(pieces: Iterable[bytes], source: str) -> Iterator[bytes]:
    unfinished: list[bytes] = []
    size = 0
    line = 1
    for piece in pieces:
        end = piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1
        if end:
            block = b"".join([*unfinished, piece[:end]])
            yield block
            line += count_lines(block)
            unfinished, size = [], 0
        unfinished.append(piece[end:])
        size += len(piece) - end
        if size > MAX_LINE_BYTES:
            raise DataError(f"{source}, line {line}: longer than the limit of {MAX_LINE_BYTES >> 20} MiB a line")
    if size:
        yield b"".join(unfinished)
