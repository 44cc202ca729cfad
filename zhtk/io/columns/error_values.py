"""Treats a spreadsheet's error values, such as the #N/A of a failed lookup, as missing values."""

from collections.abc import Sequence
from typing import Any

from zhtk.io.batch import Batch

# The error values of Excel and WPS, of Google Sheets (#ERROR!), and of LibreOffice (Err:502).
_ERROR_VALUES = {
    *("#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#NAME?", "#NULL!", "#SPILL!", "#CALC!", "#FIELD!", "#BLOCKED!"),
    *("#CONNECT!", "#BUSY!", "#UNKNOWN!", "#PYTHON!", "#GETTING_DATA", "#DATA!", "#溢出!", "#ERROR!"),
    *(f"Err:{code}" for code in range(501, 541)),
}


def is_error_value(value: Any) -> bool:
    return type(value) is str and value.strip() in _ERROR_VALUES


def blank_error_values(batch: Batch, names: Sequence[str]) -> list[int]:
    """Blank the error values in these fields, and return the lines of the rows that had an error value."""
    changed_lines = set()
    for name in names:
        values: list[Any] = [record.get(name) for record in batch.records]
        if set(map(type, values)) == {str} and _ERROR_VALUES.isdisjoint(map(str.strip, values)):
            continue  # checking the whole column at once is faster, and most columns have no error value
        for line, record, value in zip(batch.lines, batch.records, values, strict=True):
            if is_error_value(value):
                record[name] = ""
                changed_lines.add(line)
            elif type(value) is list and any(map(is_error_value, value)):
                record[name] = [item for item in value if not is_error_value(item)] or ""
                changed_lines.add(line)
    return sorted(changed_lines)
