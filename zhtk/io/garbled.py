"""Text whose Chinese was destroyed before it reached zhtk."""

import re
from collections.abc import Sequence

from zhtk.core.errors import DataError, excerpt
from zhtk.io.batch import Batch

_SIGNS_OF_LOSS = ("??", "\ufffd\ufffd", "锟斤拷")
_LOST = re.compile("|".join(map(re.escape, _SIGNS_OF_LOSS)))
_SAMPLE_ROWS = 200
_LEAST_ROWS = 3
_MAX_TYPED_MARKS = 3  # as in "why???"


def check_not_garbled(batch: Batch) -> None:
    """Judge a source by its first rows. People type ?? too, but never in most rows and with no Chinese left."""
    if len(batch.records) < _LEAST_ROWS or batch.lines[0] > _SAMPLE_ROWS:
        return
    texts = [text for record in batch.records[:_SAMPLE_ROWS] if (text := record.get("text"))]
    lost = [text for text in texts if _is_lost(text)]
    if len(lost) >= _LEAST_ROWS and 2 * len(lost) > len(texts):
        raise DataError(
            f"{batch.source}: the texts look like '{excerpt(lost[0], 20)}', so their characters were lost in a change "
            "of encoding. A PowerShell 5 pipe does that: name the file in place of piping it. Else export it again "
            "as UTF-8"
        )


def garbled_positions(texts: Sequence[str]) -> list[int]:
    """Return the position of each garbled text."""
    joined = "\n".join(texts)  # one search of all the texts is much quicker than one of each
    if not any(sign in joined for sign in _SIGNS_OF_LOSS):
        return []
    return [position for position, text in enumerate(texts) if _LOST.search(text) and is_garbled(text)]


def is_garbled(text: str) -> bool:
    """Return whether one text, judged alone, has lost much of itself. This asks for more than a file's rows need."""
    if not _is_lost(text):
        return False
    if text.isascii():
        is_emphatic_question = text.count("?") <= _MAX_TYPED_MARKS and "?" not in text.rstrip("?! ")
        return not is_emphatic_question
    lost_characters = text.count("\ufffd") + 3 * text.count("锟斤拷")
    return 2 * lost_characters >= len(text) - sum(map(str.isascii, text)) and lost_characters > _MAX_TYPED_MARKS


def _is_lost(text: str) -> bool:
    found = _LOST.search(text)
    if not found or found[0] != "??":
        return bool(found)
    return text.isascii() and 3 * text.count("?") >= len(text) - sum(map(str.isdigit, text))
