"""The sheet in which a person checks or adds labels, and which `train` takes back."""

from dataclasses import replace
from typing import Any

from zhtk.core.hierarchy import LEVEL_MARK
from zhtk.io.batch import COLUMNS_FIELD, LABEL_BEFORE_FIELD, Batch, Columns
from zhtk.io.records import set_aside
from zhtk.io.reviews.rows import without_audit_fields


def review_sheet(batches: list[Batch], rows: list[int], added: dict[str, list[Any]], trained_from: Columns) -> Batch:
    """Some rows of them all, each with where it stands in the input, and with room for a label."""
    places = [(batch, at) for batch in batches for at in range(len(batch.records))]
    places = [places[row] for row in rows]
    records = [without_audit_fields(batch.records[at]) for batch, at in places]
    batches = [batch for batch in batches if batch.records] or batches  # a merged review sheet is left empty
    if len({batch.source for batch in batches}) > 1:
        added = added | {"file": [batch.source for batch, _ in places]}
    if len({batch.sheet.name for batch in batches if batch.sheet}) > 1:
        added = added | {"sheet": [batch.sheet and batch.sheet.name for batch, _ in places]}
    lines = [batch.lines[at] for batch, at in places]
    added = added | {"line": lines, LABEL_BEFORE_FIELD: [record.get("label") for record in records]}
    choice = batches[0].choice
    if not any("label" in record for record in records):
        choice = replace(choice, columns=choice.columns._replace(label=trained_from.label))
        blanks = [*trained_from.label * (len(trained_from.label) > 1), "label"]
        records = [record | dict.fromkeys(blanks) for record in records]
    set_aside(records, added)
    for name, values in added.items():
        for record, value in zip(records, values, strict=True):
            record[name] = value
    for record in records:
        if COLUMNS_FIELD in record:
            record[COLUMNS_FIELD] = choice.columns.to_field()
    return Batch(batches[0].source, records, lines, choice)


def drop_downs(sheet: Batch, labels: list[Any]) -> dict[str, list[Any]]:
    """What each column of the label may hold."""
    columns = sheet.choice.columns.label or ("label",)
    if len(columns) == 1:
        return {columns[0]: labels, "label": labels}
    if set(columns) >= set(labels):
        return {name: [0, 1] for name in columns}
    paths = [str(label).split(LEVEL_MARK) for label in labels]
    levels = {
        name: list(dict.fromkeys(path[at] for path in paths if at < len(path))) for at, name in enumerate(columns)
    }
    return {name: values for name, values in levels.items() if values}
