"""Escapes and colours plain text for a terminal. It does not import rich, which is slow to load."""

import os
import re
from typing import TextIO

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """Return the text with its control characters escaped, so that they cannot move the cursor or change colours."""
    return _CONTROL.sub(lambda control: repr(control[0])[1:-1], str(text))


def in_red(text: str, stream: TextIO) -> str:
    """Return the text coloured red if `stream` is a terminal that shows colour, and otherwise unchanged."""
    is_coloured = stream.isatty() and os.name != "nt" and not os.environ.get("NO_COLOR")
    return f"\x1b[31m{text}\x1b[0m" if is_coloured else text
