"""Hides identifiers everywhere in a record: in its fields' names, in nested values and in numbers."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from zhtk.core.rows import Record
from zhtk.text.masking.columns import find_in_cell, identifier_type_of_column
from zhtk.text.masking.identifiers import PLACEHOLDERS, masked, may_need_masking, with_placeholders

# An identifier from one field is also hidden where it repeats in the others. These two limit that search.
_MIN_REPEAT_LENGTH = 7  # a shorter identifier may appear in another field by chance
_MAX_REPEATS = 100  # the max number of identifiers to look for, as each takes a pass over the record
_MIN_NUMERIC_IDENTIFIER = 100_000  # a smaller int or float is never an identifier


def masked_record(record: Record) -> Record:
    """Return a copy of the record with a placeholder for each identifier in it."""
    hidden: dict[str, str] = {}
    fields = _masked_fields(record, "", hidden)
    # The column 电话 shows that 62345678 is a phone number. It must then be hidden in the text as well.
    repeats = sorted(
        (identifier for identifier in hidden if len(identifier) >= _MIN_REPEAT_LENGTH), key=len, reverse=True
    )
    if repeats:
        fields = _without_repeats(fields, {identifier: hidden[identifier] for identifier in repeats[:_MAX_REPEATS]})
    return fields


def is_plainly_clean(record: Record) -> bool:
    """Return True only if the record certainly holds no identifier. This is quicker than `masked_record`."""
    for name, value in record.items():
        if not _is_harmless_name(name):
            return False
        if isinstance(value, str):
            if may_need_masking(value):
                return False
        elif value is not None and not (isinstance(value, int | float) and abs(value) < _MIN_NUMERIC_IDENTIFIER):
            return False
    return True


@lru_cache(maxsize=4096)
def _is_harmless_name(name: Any) -> bool:
    """Return whether a field's name neither holds an identifier nor announces one, as 电话 does."""
    return not may_need_masking(str(name)) and identifier_type_of_column(str(name)) is None


def masked_tokens(tokens: list[str], mask: Callable[[str], str] = masked) -> list[str]:
    """Return the tokens masked, also where a number was cut into several."""
    spaced = " ".join(tokens)
    edited = mask(spaced)
    return tokens if edited == spaced else edited.split()


def _masked_fields(fields: dict[Any, Any], column: str, hidden: dict[str, str]) -> dict[Any, Any]:
    """Return the fields with their names and values masked. `hidden` gains each identifier, with its placeholder."""
    result = {}
    repeated_names = 1
    for name, value in fields.items():
        if name == "_steps":
            result[name] = value
            continue
        new_name = _masked_value(name, "", hidden)
        if new_name != name and (new_name in result or new_name in fields):
            repeated_names += 1
            new_name = f"{new_name}_{repeated_names}"
        if name == "tokens" and isinstance(value, list) and all(isinstance(token, str) for token in value):
            value = masked_tokens(value)
        # In {"电话": {"家": …}}, it is the outer name that tells what the value is.
        value_column = column if column and identifier_type_of_column(column) else str(name)
        result[new_name] = _masked_value(value, value_column, hidden)
    return result


def _masked_value(value: Any, column: str, hidden: dict[str, str]) -> Any:
    """Return the value masked. One that holds no identifier keeps its type."""
    if isinstance(value, str):
        text = value
    elif isinstance(value, dict):
        return _masked_fields(value, column, hidden)
    elif isinstance(value, list):
        return [_masked_value(item, column, hidden) for item in value]
    elif isinstance(value, int | float) and abs(value) < _MIN_NUMERIC_IDENTIFIER:
        return value
    elif isinstance(value, float):
        text = str(int(value)) if value.is_integer() else ""  # a sheet may hold a phone number as a float
    else:
        text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    identifiers = find_in_cell(text, column)
    if not identifiers:
        return value
    hidden.update(
        {
            text[start:end].removesuffix(".0"): PLACEHOLDERS[type_name]
            for start, end, type_name in identifiers
            if type_name != "URL"
        }
    )
    return masked(with_placeholders(text, identifiers), column)


def _without_repeats(value: Any, hidden: dict[str, str]) -> Any:
    """Return the value with a placeholder wherever one of the hidden identifiers stands in it."""
    if isinstance(value, dict):
        return {name: item if name == "_steps" else _without_repeats(item, hidden) for name, item in value.items()}
    if isinstance(value, list):
        return [_without_repeats(item, hidden) for item in value]
    if isinstance(value, int | float):
        return hidden.get(str(value).removesuffix(".0"), value)
    if isinstance(value, str):
        for identifier, placeholder in hidden.items():
            if identifier in value:
                value = masked(re.sub(rf"(?<!\d){re.escape(identifier)}(?!\d)", placeholder, value))
    return value
