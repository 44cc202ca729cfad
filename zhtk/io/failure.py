"""Writes and recognises the `_error` line, which tells the next command in the pipe that a command has failed."""

from contextlib import suppress

import orjson

from zhtk.core.rows import Record
from zhtk.io.batch import Problem

ERROR_LINE_PREFIX = b'{"_error":'


def failure_line(message: str) -> bytes:
    """Return the last line that a failed command writes."""
    return orjson.dumps({"_error": message}) + b"\n"


def failure_message(record: Record, only_from_zhtk: bool) -> str | None:
    """Return the message if the record is an `_error` line, or else None.

    With `only_from_zhtk`, an `_error` line that another program wrote counts as ordinary data.
    """
    message = record.get("_error")
    if not isinstance(message, str) or len(record) > 1:
        return None
    if only_from_zhtk and not message.startswith("zhtk"):
        return None
    return message


def parse_failure_line(line: bytes, line_number: int) -> Problem | None:
    """Return the failure that a line of CSV or plain text reports, or None if it is an ordinary line.

    Only zhtk's own messages count, because a user's text may look like an `_error` line.
    """
    with suppress(orjson.JSONDecodeError):
        if line.startswith(ERROR_LINE_PREFIX) and (message := failure_message(orjson.loads(line), only_from_zhtk=True)):
            return Problem(line_number, message, upstream=True)
    return None
