"""Counts the rows and cells that the reader leaves out, and reports them in one note for each source and reason."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from enum import Enum

from zhtk.core.errors import plural
from zhtk.io.files.input_guard import protect_input
from zhtk.runtime.notes import note

_MAX_LINES_SHOWN = 5  # line numbers in one note


class LeftOut(Enum):
    """Lists the reasons to leave out a row or a cell. Each value is the wording of its note."""

    TOTALS = "left out {rows} of totals"
    HEADER = "left out {rows} in which the header or title comes again"
    MARKDOWN = "left out {rows} of Markdown marks, such as ``` or ---"
    ERROR_TEXT = "the text is an error value, such as #N/A, in {rows}. It is read as blank"
    ERROR_LABEL = "the label is an error value, such as #N/A, in {rows}. It is read as missing"


class LeftOutCounts:
    """Adds up what was left out of each batch."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, LeftOut]] = Counter()
        self._first_lines: dict[tuple[str, LeftOut], list[int]] = defaultdict(list)

    def add(self, source: str, lines_by_reason: Mapping[LeftOut, Sequence[int]]) -> None:
        for reason, lines in lines_by_reason.items():
            protect_input(source)  # an output that replaced the source would lose these rows
            self._counts[source, reason] += len(lines)
            shown = self._first_lines[source, reason]
            shown += lines[: _MAX_LINES_SHOWN - len(shown)]

    def report(self) -> None:
        """Write one note for each source and reason."""
        for (source, reason), count in self._counts.items():
            lines = self._first_lines[source, reason]
            where = f"line {lines[0]}" if count == 1 else f"lines {', '.join(map(str, lines))}"
            rest = f" and {count - len(lines):,} more" if count > len(lines) else ""
            note(f"{source}: {reason.value.format(rows=plural(count, 'row'))} ({where}{rest})")
