"""Reading a table's first rows: which is the header, and which columns hold the text and the label.

A header is known first by its names. Failing that, it is a first row that is unlike those below it.
"""

import re
from collections import Counter
from itertools import takewhile
from typing import NamedTuple

from zhtk.core.han import HAN
from zhtk.io.batch import ReadOptions
from zhtk.io.columns.names import hints_at, role_of

TextRows = list[list[str]]

_MOST_TITLE_ROWS = 20
_LONGEST_NAME = 30
_LONGEST_SECOND_NAME = 10  # in Han characters or words
_FEWEST_IDS = 5
_NUMBER = re.compile(r"\s*-?\d+(\.\d+)?\s*")
_CODE = re.compile(r"[a-zA-Z_-]{0,8}\d[\d./_: -]*")  # an id or a date
_IDENTIFIER = re.compile(r"[a-zA-Z_]\w{0,19}", re.ASCII)
_LONG_IDENTIFIER = re.compile(r"[a-zA-Z_][\w.-]*", re.ASCII)
_ENGLISH_NAME = re.compile(r"[a-zA-Z_][\w.-]*(?: \w+){0,3}", re.ASCII)
_IN_BRACKETS = re.compile(r"[(（].*[)）]|单位[:：].*")
_HAN = re.compile(rf"[{HAN}]")
_WORD = re.compile(rf"[{HAN}]|[^\W{HAN}]+")  # a Han character is about a word


def find_header(rows: TextRows, lines: list[int], options: ReadOptions) -> tuple[int | None, int]:
    """The header's position, if there is one, and that of the first row of data."""
    if options.header is False:
        return None, 0
    if (at := named_header(rows, options)) is not None:
        return at, at + 1
    usual_cells = Counter(map(_cell_count, rows)).most_common(1)[0][0]
    at = next(at for at, row in enumerate(rows) if _cell_count(row) >= min(usual_cells, 2))
    if at < _MOST_TITLE_ROWS and (options.header or _is_unlike_data(rows[at], rows[at + 1 :])):
        return at, at + 1
    if not 0 < at <= 2:
        return None, 0
    # With no header, a short row above is data with a blank label, unless something sets it apart as a title.
    follows_empty_row = lines[at] > lines[at - 1] + 1
    lack_separators = all(len(row) < len(rows[at]) for row in rows[:at])
    return None, at if follows_empty_row or lack_separators else 0


def named_header(rows: TextRows, options: ReadOptions) -> int | None:
    """The row that holds usual column names, or those that the user gave."""
    likely = []
    for at, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        if any(map(_NUMBER.fullmatch, row[:2])):
            continue
        roles = _roles(rows, at, options)
        names_both = len(set(roles.values())) > 1
        is_given = any(row[column] in options.text_field + options.label_field for column in roles)
        if names_both or (is_given and _cell_count(row) > 1):
            return at
        if roles and _stands_below_titles(rows, at) and not _names_a_class(rows, at, roles):
            likely.append(at)
    return max(likely, key=lambda at: _cell_count(rows[at]), default=None)


def _roles(rows: TextRows, at: int, options: ReadOptions) -> dict[int, str]:
    """The columns whose cell in this row names the text or the label."""
    roles = {column: role for column, cell in enumerate(rows[at]) if (role := role_of(cell, options))}
    if not roles:
        return {}
    # A class may be called 问题 too, but then it recurs. The very next row may be the rest of a merged header.
    further_below = _other_rows_below(rows, at)[1:]
    return {column: role for column, role in roles.items() if rows[at][column] not in _column(further_below, column)}


def _stands_below_titles(rows: TextRows, at: int) -> bool:
    """A title has fewer cells than the header. A header of one cell must come early."""
    cells = _cell_count(rows[at])
    return all(_cell_count(above) <= max(cells - 1, 1) for above in rows[:at]) and (cells > 1 or at <= 3)


def _names_a_class(rows: TextRows, at: int, roles: dict[int, str]) -> bool:
    """`系统打不开,问题` is a row of the class 问题, since the column that it would call the text holds labels."""
    row = rows[at]
    if len(row) != 2 or list(roles.values()) != ["text"]:
        return False
    (column,) = roles
    holds_labels = guess_columns(["0", "1"], _other_rows_below(rows, at)).get("label") == str(column)
    return holds_labels and not hints_at("label", row[1 - column])


def _is_unlike_data(first: list[str], below: TextRows) -> bool:
    """Whether a row of unusual names is a header all the same."""
    columns = [Counter(_column(below, column)) for column in range(len(first))]
    pairs = list(zip(first, columns, strict=True))
    filled = [(cell, values) for cell, values in pairs if cell and values]
    others = [row for row in below if row != first]  # a header may come again
    other_values = (Counter(_column(others, column)) for column in range(len(first)))
    codes = [values for cell, values in zip(first, other_values, strict=True) if cell and _heads_codes(cell, values)]
    # A word above a column of ids, or above two of numbers, is a name even beside a year or a survey's long question.
    if len(codes) > 1 or any(values.total() == len(values) >= _FEWEST_IDS for values in codes):
        return True
    if any(_NUMBER.fullmatch(cell) or cell in values or not _may_be_name(cell) for cell, values in pairs):
        return False
    if codes or any(hints_at("label", cell) for cell in first):
        return True
    are_all_english = len(filled) > 1 and all(_ENGLISH_NAME.fullmatch(cell) for cell, _ in filled)
    if are_all_english and any(_heads_chinese(cell, values) for cell, values in filled):
        return True
    heads_classes = any(_is_closed_set(values) for _, values in filled)
    return heads_classes and _is_too_short_for_a_text(first, below)


def _may_be_name(cell: str) -> bool:
    return len(cell) <= _LONGEST_NAME or bool(_LONG_IDENTIFIER.fullmatch(cell))


def _heads_codes(cell: str, values: Counter[str]) -> bool:
    return bool(values) and all(map(_CODE.fullmatch, values)) and not _CODE.fullmatch(cell)


def _heads_chinese(cell: str, values: Counter[str]) -> bool:
    """Tell whether the cell is an English name, above values that are all Chinese."""
    return bool(_ENGLISH_NAME.fullmatch(cell)) and values.total() >= 3 and all(map(_HAN.search, values))


def _is_closed_set(values: Counter[str]) -> bool:
    """Nearly every value recurs, so a new one would be a surprise."""
    singles = sum(count == 1 for count in values.values())
    return values.total() >= 10 and singles <= 0.02 * values.total()


def _is_too_short_for_a_text(first: list[str], below: TextRows) -> bool:
    """A class may occur in the first row alone, but that row's text is then about as long as the others."""
    lengths = [sorted(map(len, _column(below, column))) or [0] for column in range(len(first))]
    wordiest = max(range(len(first)), key=lambda column: sum(lengths[column]))
    cell, median = first[wordiest], lengths[wordiest][len(lengths[wordiest]) // 2]
    return bool(_IDENTIFIER.fullmatch(cell)) or hints_at("text", cell) or len(cell) <= min(median / 2, 6)


def has_usual_name(header: list[str], options: ReadOptions) -> bool:
    return any(_role_or_hint(name, options) for name in header)


def continues_header(header: list[str], rows: TextRows, options: ReadOptions) -> bool:
    """Tell whether the first of the rows below a header is more of it: names in another language, or units."""
    return _repeats_names(header, rows[0], options) or _describes_columns(header, rows, options)


def _describes_columns(header: list[str], rows: TextRows, options: ReadOptions) -> bool:
    """Tell whether the first row holds names or units, and no cell that is like the values below it."""
    below = list(takewhile(lambda row: row != header, rows[1:]))
    cells = [
        (name, cell, Counter(_column(below, at)))
        for at, (name, cell) in enumerate(zip(header, rows[0], strict=False))
        if cell
    ]
    if any(
        _CODE.fullmatch(cell) or cell in values or count_words(cell) > _LONGEST_SECOND_NAME for _, cell, values in cells
    ):
        return False
    names = sum(_have_one_role(name, cell, options) for name, cell, _ in cells)
    english = sum(_heads_chinese(cell, values) for _, cell, values in cells)
    above_codes = [cell for _, cell, values in cells if values.total() >= 3 and _heads_codes(cell, values)]
    units = sum(cell in above_codes or bool(_IN_BRACKETS.fullmatch(cell)) for _, cell, _ in cells)
    if units == len(cells) and (above_codes or units > 1):
        return True
    # One sign is not enough: a text may end in 问题, or be in English.
    has_new_class = any(_is_closed_set(values) for _, _, values in cells)
    if names and has_new_class:
        return True
    return names + english > 0 and names + english + units > 1


def _have_one_role(name: str, other: str, options: ReadOptions) -> bool:
    role = _role_or_hint(name, options)
    return role is not None and role == _role_or_hint(other, options)


def _repeats_names(header: list[str], below: list[str], options: ReadOptions) -> bool:
    """A header cell that is merged down repeats its name. A row's text does not, whatever its other cells hold."""
    roles = [(_role_or_hint(name, options), role_of(cell, options)) for name, cell in zip(header, below, strict=False)]
    if {upper for upper, lower in roles if upper == lower} >= {"text", "label"}:  # the names again, in another language
        return True
    repeated = [name for name, cell in zip(header, below, strict=False) if name and name == cell]
    text_names = [name for name in header if role_of(name, options) == "text" or hints_at("text", name)]
    return any(name in repeated for name in text_names) if text_names else 2 * len(repeated) >= len(header)


def _role_or_hint(name: str, options: ReadOptions) -> str | None:
    return role_of(name, options) or next((role for role in ("text", "label") if hints_at(role, name)), None)


def is_column_numbers(row: list[str]) -> bool:
    """The header that pandas writes for a table that has none, perhaps after its index."""
    cells = row[1:] if row[:1] == [""] else row
    return len(cells) > 1 and cells == list(map(str, range(len(cells))))


def count_words(value: str) -> int:
    """Count the words at the start of a cell, which is enough to tell a sentence from a name."""
    return len(_WORD.findall(value[:200]))


class _Wordiness(NamedTuple):
    """Of a column. These compare in order, and the text's is the greater."""

    has_words: bool
    distinct_share: float
    mean_words: float

    @classmethod
    def of(cls, values: list[str]) -> "_Wordiness":
        words = sum(map(count_words, values))
        return cls(not all(map(_CODE.fullmatch, values)), len(set(values)) / len(values), words / len(values))


def guess_columns(names: list[str], data: TextRows) -> dict[str, str]:
    """Tell text from label by content: a label is short and repeats."""
    columns = {name: values for at, name in enumerate(names) if (values := _column(data, at))}
    if len(columns) == 1:
        return {"text": next(iter(columns))}
    if len(columns) != 2:
        return _guess_among_many(columns)
    other, text = sorted(columns, key=lambda name: _Wordiness.of(columns[name]))
    are_long_codes = all(_CODE.fullmatch(value) and len(value) > 7 for value in columns[other])
    is_id = other.lower().endswith(("id", "号")) or are_long_codes
    if is_label_like(columns[other]) or (len(data) < 20 and not is_id):  # in so few rows, labels need not repeat
        return {"text": text, "label": other}
    return {} if _Wordiness.of(columns[other]).has_words else {"text": text}


def _guess_among_many(columns: dict[str, list[str]]) -> dict[str, str]:
    """Only where one column alone can be each. The others are then ids, dates or constants."""
    varying = {name: values for name, values in columns.items() if len(set(values)) > 1}
    labels = [name for name, values in varying.items() if is_label_like(values)]
    texts = [name for name, values in varying.items() if name not in labels and _Wordiness.of(values).has_words]
    if len(texts) != 1:
        return {}
    return {"text": texts[0]} | ({"label": labels[0]} if len(labels) == 1 else {})


def is_label_like(values: list[str]) -> bool:
    return len(set(values)) <= 0.75 * len(values) and max(map(len, values)) <= 64


def _other_rows_below(rows: TextRows, at: int) -> TextRows:
    return [row for row in rows[at + 1 :] if row != rows[at]]


def _column(rows: TextRows, at: int) -> list[str]:
    """Its cells that are not empty."""
    return [row[at] for row in rows if at < len(row) and row[at]]


def _cell_count(row: list[str]) -> int:
    return sum(map(bool, row))
