"""Records in batches, with where each came from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from zhtk.rows import Record


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header: bool | None = None
    text_field: str | None = None
    label_field: str | None = None
    label_sep: str | None = None
    skip_bad_rows: bool = False
    needs_text: bool = True
    needs_labels: bool = False
    keeps_names: bool = False  # the rows are results, not texts
    answers_at_once: bool = False  # tell the format from what has arrived, without waiting for a fair sample
    label_is_known: bool = False  # from the file's name, so a table without a header is all text
    # The fields that a model was trained from: used where the file has them.
    remembered: tuple[str | None, str | None] = (None, None)


class Problem(NamedTuple):
    line: int
    cause: str
    upstream: bool = False


@dataclass
class Batch:
    source: str
    records: list[Record]
    lines: Sequence[int]
    renamed: dict[str, str] = field(default_factory=dict)  # the user's field names, and zhtk's for them
    problems: list[Problem] = field(default_factory=list)
    label_sep: str | None = None  # what stood between a row's labels

    def where(self, position: int) -> str:
        return place(self.source, self.lines[position])

    def only(self, positions: list[int]) -> "Batch":
        part = replace(self)
        part.keep(positions)
        return part

    def keep(self, positions: list[int]) -> None:
        self.records = [self.records[position] for position in positions]
        self.lines = [self.lines[position] for position in positions]


def chosen(batches: list[Batch], is_kept: Iterable[bool]) -> Iterator[Batch]:
    """The batches with only the rows that are flagged, one flag for each row of them all."""
    flags = iter(is_kept)
    for batch in batches:
        yield batch.only([position for position in range(len(batch.records)) if next(flags)])


# Parsing is put off, so that a worker process can do it.
Chunk = Callable[[], Batch]


def place(source: str, line: int) -> str:
    return f"{source}, line {line}"
