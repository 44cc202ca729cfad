"""Removes the Markdown code fence around a file that was pasted from a chat or a document."""

import re
from collections.abc import Iterator
from itertools import chain

from zhtk.io.files.input_guard import protect_input
from zhtk.runtime.notes import note

# A line of three backticks, perhaps with the name of a language: ```csv
_FENCE = re.compile(rb"^```\w*[ \t]*(?=\r?$)", re.MULTILINE)


def without_code_fence(blocks: Iterator[bytes], source: str) -> Iterator[bytes]:
    """Yield the blocks of a file. If the file starts with a fence, fences become empty lines, to keep line numbers."""
    first = next(blocks, None)
    if first is None:
        return
    is_fenced = _FENCE.match(first.lstrip()) is not None
    if is_fenced:
        note(f"{source}: skipped the lines of its Markdown code fence (```)")
        protect_input(source)
    for block in chain([first], blocks):
        yield _FENCE.sub(b"", block) if is_fenced else block
