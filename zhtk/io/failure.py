"""The `_error` line with which a failed command ends its output."""

from contextlib import suppress

import orjson

from zhtk.core.rows import Record
from zhtk.io.batch import Problem

ERROR_MARK = b'{"_error":'


def failure_line(message: str) -> bytes:
    return orjson.dumps({"_error": message}) + b"\n"


def failure_of(record: Record, only_zhtks: bool) -> str | None:
    """The message, if the record is such a line. With `only_zhtks`, another program's line is just data."""
    message = record.get("_error")
    if not isinstance(message, str) or len(record) > 1:
        return None
    return message if message.startswith("zhtk") or not only_zhtks else None


def failure_in(line: bytes, number: int) -> Problem | None:
    """For formats other than JSON, where a user's text may look like such a line."""
    with suppress(orjson.JSONDecodeError):
        if line.startswith(ERROR_MARK) and (message := failure_of(orjson.loads(line), only_zhtks=True)):
            return Problem(number, message, upstream=True)
    return None
