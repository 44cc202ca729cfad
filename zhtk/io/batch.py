"""Records in batches, with where each came from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from zhtk.core.rows import Record

COLUMNS_FIELD = "_columns"


class Columns(NamedTuple):
    """What a source called its text and its label, where not `text` and `label`, and what stood between labels."""

    text: str | None = None
    label: str | None = None
    label_sep: str | None = None

    def to_field(self) -> dict[str, str]:
        return {role: name for role, name in self._asdict().items() if name}

    @classmethod
    def from_field(cls, value: object) -> "Columns | None":
        """None if the value is not one that zhtk wrote."""
        if not isinstance(value, dict) or not value.keys() <= set(cls._fields):
            return None
        return cls(**value) if all(isinstance(name, str) for name in value.values()) else None


@dataclass(frozen=True)
class FieldChoice:
    """How one source's fields become zhtk's. It is made once, from the first rows."""

    renamed: dict[str, str] = field(default_factory=dict)  # the source's names, and zhtk's for them
    columns: Columns = field(default_factory=Columns)
    writes_columns: bool = False  # into each record, for the commands after this one
    has_indicator_labels: bool = False  # [0, 1, 1] stands for the classes 1 and 2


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
    needs_fields: tuple[str, ...] = ()  # what a model starts from
    keeps_names: bool = False  # the rows are results, not texts
    passes_columns_on: bool = False  # even those that a later command would find by itself
    answers_at_once: bool = False  # tell the format from what has arrived, without waiting for a fair sample
    answers_each_line: bool = False  # a program may be talking through a pipe, and waiting for each reply
    label_is_known: bool = False  # from the file's name, so a table without a header is all text
    remembered: Columns | None = None  # those that a model was trained from: used where the file has them


class Problem(NamedTuple):
    line: int
    cause: str
    upstream: bool = False


@dataclass
class Batch:
    source: str
    records: list[Record]
    lines: Sequence[int]
    choice: FieldChoice = field(default_factory=FieldChoice)
    problems: list[Problem] = field(default_factory=list)
    is_conversation: bool = False  # each line is owed a reply, a bad one too

    def where(self, position: int) -> str:
        return place(self.source, self.lines[position])

    def only(self, positions: list[int]) -> "Batch":
        records = [self.records[position] for position in positions]
        return replace(self, records=records, lines=[self.lines[position] for position in positions])

    def with_added(self, by_line: dict[int, Record]) -> "Batch":
        """With more records, each in the place of its line."""
        if not by_line:
            return self
        merged = dict(zip(self.lines, self.records, strict=True)) | by_line
        return replace(self, records=[merged[line] for line in sorted(merged)], lines=sorted(merged))


def chosen(batches: list[Batch], is_kept: Iterable[bool]) -> Iterator[Batch]:
    """The batches with only the rows that are flagged, one flag for each row of them all."""
    flags = iter(is_kept)
    for batch in batches:
        yield batch.only([position for position in range(len(batch.records)) if next(flags)])


# Parsing is put off, so that a worker process can do it.
Chunk = Callable[[], Batch]


def place(source: str, line: int) -> str:
    return f"{source}, line {line}"
