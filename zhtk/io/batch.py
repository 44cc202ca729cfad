"""Records in batches, with where each came from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, get_args

from zhtk.core.errors import unknown
from zhtk.core.labels import listed
from zhtk.core.rows import Record
from zhtk.io.left_out import LeftOut

COLUMNS_FIELD = "_columns"
PART_FIELD = "_part"  # train, valid or test, where the source was divided so
LABEL_BEFORE_FIELD = "label_before"  # marks the rows that audit wrote, which stand for rows of another file
SAMPLE_ROWS = 1000  # how many of the first rows decide the format, the header and the columns

Names = tuple[str, ...]
BlankLabels = Literal["none", "unlabelled"]  # a blank label means "none of these", or "not labelled yet"
BLANK_LABELS: Names = get_args(BlankLabels)


def as_names(names: str | Iterable[str] | None) -> Names:
    return (names,) if isinstance(names, str) and names else tuple(names or ())


def as_stored(names: Names) -> str | list[str] | None:
    return list(names) if len(names) > 1 else next(iter(names), None)


class Columns(NamedTuple):
    """What a source called its text and its label, where not `text` and `label`, and what stood between labels."""

    text: Names = ()
    label: Names = ()
    label_sep: str | None = None  # empty if the user said that nothing does
    blank_labels: BlankLabels | None = None  # None if the user has not said what a blank label means

    @property
    def are_usual(self) -> bool:
        return self == Columns()

    def to_field(self) -> Record:
        stored = self._asdict() | {"text": as_stored(self.text), "label": as_stored(self.label)}
        return {role: value for role, value in stored.items() if value is not None}

    @classmethod
    def from_field(cls, value: object) -> "Columns | None":
        """None if the value is not one that zhtk wrote."""
        if not isinstance(value, dict) or not value.keys() <= set(cls._fields):
            return None
        names = (name for role in ("text", "label") for name in listed(value.get(role, "")))
        if not all(isinstance(name, str) for name in [*names, value.get("label_sep", "")]):
            return None
        if value.get("blank_labels") not in (None, *BLANK_LABELS):
            return None
        text, label = as_names(value.get("text")), as_names(value.get("label"))
        return cls(text, label, value.get("label_sep"), value.get("blank_labels"))


@dataclass(frozen=True)
class FieldChoice:
    """How one source's fields become zhtk's. It is made once, from the first rows."""

    renamed: dict[str, str] = field(default_factory=dict)  # the source's names, and zhtk's for them
    columns: Columns = field(default_factory=Columns)
    writes_columns: bool = False  # into each record, for the commands after this one
    has_indicator_labels: bool = False  # [0, 1, 1] stands for the classes 1 and 2
    joined: dict[str, Names] = field(default_factory=dict)  # `text` or `label`, and the fields that it is made from
    has_flag_columns: bool = False  # the label's fields are a 0 or 1 for each class, and not levels
    is_table: bool = False


class Sheet(NamedTuple):
    """Where a table lies in its workbook."""

    name: str
    header_line: int | None = None
    fields: Names = ()  # zhtk's name for each column
    first_column: int = 0


@dataclass(frozen=True)
class Needs:
    """What a command asks of the rows, whatever options the user gave."""

    text: bool = True  # a row with no text is a bad row
    labels: bool = False  # the label's column is chosen and checked
    fields: Names = ()  # a row must have these, because a model starts from them
    test_split_only: bool = False  # of a source that has train, valid and test splits
    keeps_names: bool = False  # no column is renamed to `text` or `label`
    says_columns: bool = False  # a note names the chosen columns, even where the choice is obvious
    passes_columns_on: bool = False  # each record keeps the columns' names, even if a later command would find them
    answers_at_once: bool = False  # the format is told from what has arrived, without waiting for a full sample
    answers_each_line: bool = False  # another program may be waiting at the pipe for a reply to each line

    @property
    def reports_choices(self) -> bool:
        """Whether notes name the chosen sheet and guessed columns, even where there is no other choice."""
        return self.labels or self.says_columns


# For files that hold results or lists, and no texts to classify.
RAW_ROWS = Needs(text=False, keeps_names=True)


@dataclass(frozen=True)
class ReadOptions:
    """How to read a source: the user's options, where None or () means "detect it", and the command's needs."""

    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    sheets: Names = ()
    header: bool | None = None
    text_field: Names = ()
    label_field: Names = ()
    label_sep: str | None = None
    blank_labels: BlankLabels | None = None
    skip_bad_rows: bool = False
    remembered: Columns | None = None  # the columns that a model was trained from, used where the file has them
    label_is_known: bool = False  # the file's name gives the label, so a table without a header is all text
    needs: Needs = Needs()

    def __post_init__(self) -> None:
        if self.blank_labels not in (None, *BLANK_LABELS):
            raise unknown("value of blank_labels", str(self.blank_labels), BLANK_LABELS)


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
    sheet: Sheet | None = None
    left_out: dict[LeftOut, list[int]] = field(default_factory=dict)  # the lines, by the reason

    @property
    def origin(self) -> str:
        return in_sheet(self.source, self.sheet.name) if self.sheet else self.source

    def where(self, position: int) -> str:
        return place(self.origin, self.lines[position])

    def only(self, positions: list[int]) -> "Batch":
        records = [self.records[position] for position in positions]
        return replace(self, records=records, lines=[self.lines[position] for position in positions])

    def with_added(self, by_line: dict[int, Record]) -> "Batch":
        """With more records, each in the place of its line."""
        if not by_line:
            return self
        merged = dict(zip(self.lines, self.records, strict=True)) | by_line
        return replace(self, records=[merged[line] for line in sorted(merged)], lines=sorted(merged))


def chosen(batches: Iterable[Batch], is_kept: Iterable[bool]) -> Iterator[Batch]:
    """The batches with only the rows that are flagged, one flag for each row of them all."""
    flags = iter(is_kept)
    for batch in batches:
        yield batch.only([position for position in range(len(batch.records)) if next(flags)])


# Parsing is put off, so that a worker process can do it.
Chunk = Callable[[], Batch]


def place(source: str, line: int) -> str:
    return f"{source}, line {line}"


def in_sheet(source: str, sheet: str) -> str:
    return f"{source}, sheet '{sheet}'"
