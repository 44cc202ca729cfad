"""Reads doccano's JSON exports, in which the label `[]` marks a row that nobody has labelled yet."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

from zhtk.core.errors import DataError
from zhtk.core.rows import Record
from zhtk.io.batch import Batch, Chunk

# In a multi-label file, `[]` is taken to mean "none of these" if less than this share of the rows have it.
_SUSPICIOUS_EMPTY_SHARE = 0.2


def is_doccano(row: Record) -> bool:
    """Return whether the row has a field that only doccano writes, as in `{"data": "太慢", "label": ["配送"]}`."""
    return isinstance(row.get("label"), list) and (isinstance(row.get("data"), str) or "Comments" in row)


def from_doccano(rows: list[Record]) -> list[Record]:
    """Return the rows with their text in `text`, and null in place of an empty list of labels."""
    return [_with_text(row) | {"label": row.get("label") or None} for row in rows]


def _with_text(row: Record) -> Record:
    if "text" in row:
        return row
    return {"text" if name == "data" else name: value for name, value in row.items()}


def refuse_ambiguous_empty_labels(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """Yield the chunks of a JSON file. If the file may come from doccano, parsing the label `[]` raises an error.

    Some versions of doccano write only `id`, `text` and `label`. In a user's own multi-label file with the same
    fields, `[]` would mean "none of these". The first chunk decides for the whole file.
    """
    first = next(chunks, None)
    if first is None:
        return
    is_ambiguous = _may_be_doccano(first())
    for chunk in chain([first], chunks):
        yield partial(_refuse_empty_label, chunk) if is_ambiguous else chunk


def _may_be_doccano(batch: Batch) -> bool:
    """Return whether the rows look like `{"id": 1, "text": "太慢", "label": []}`, where `[]` may mean two things."""
    columns = batch.choice.columns
    if columns.blank_labels or columns.label_sep or len(columns.label) > 1:
        return False
    if not all("id" in row and isinstance(row.get("label"), list) for row in batch.records):
        return False
    label_counts = [len(row["label"]) for row in batch.records]
    has_several_labels = any(count > 1 for count in label_counts)
    return not has_several_labels or label_counts.count(0) >= _SUSPICIOUS_EMPTY_SHARE * len(label_counts)


def _refuse_empty_label(chunk: Chunk) -> Batch:
    batch = chunk()
    for position, row in enumerate(batch.records):
        if "id" in row and row.get("label") == []:
            raise DataError(
                f"{batch.describe_row(position)}: the label is [], which can mean two things. "
                "If such rows are not labelled "
                "yet, as in an export from doccano, give --blank-labels unlabelled. If they belong to none of the "
                "classes, give --blank-labels none"
            )
    return batch
