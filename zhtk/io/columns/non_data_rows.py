"""Finds the rows of a table that are not data: totals, and a header that is repeated further down."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from zhtk.io.batch import ReadOptions
from zhtk.io.columns.error_values import is_error_value
from zhtk.io.columns.names import TEXT_NAMES, normalize_name, role_of
from zhtk.io.left_out import LeftOut

Row = list[Any]

_MAX_TOTAL_LENGTH = 12  # in characters. A longer cell is a text, and not a word for totals
_COUNT = r"\d[\d,]*[条件个行项笔]?(?:记录|数据|工单)?"  # such as 120条记录
_UNIT = r"[(（]\w{1,3}[)）]"  # such as （件）
# Such as 合计, 合计（件）, 平均值, Total: or 共120条.
_TOTAL = re.compile(
    rf"(?:[合总總小共][计計]|汇总|匯總|总数|平均[值数]?|(?:grand|sub)?totals?|sum)(?:{_UNIT})?"
    rf"[:：]?(?:共?{_COUNT})?|共{_COUNT}"
)
_SUBTOTAL = re.compile(r".+(?:汇总|小计|合计|计数|total)")  # Excel's Subtotal command writes "供水 汇总"
# Such as 120, ¥3,500, 12% or =SUM(B2:B9).
_NUMBER = re.compile(r"[-+¥￥$]?\d[\d,.]*[%条件个行项笔次元]?|=(?:sum|subtotal|count)\w*\(.*")
_FILLERS = ("", "-", "--", "—", "——", "/")  # what people type in a cell that has no value
# A cell of a code fence, or of the line below a Markdown table's header: ``` or :---:
_MARKDOWN = re.compile(r"```[a-z]*|:?-{3,}:?|:-+:?|-+:")
# The values that a row of totals may have in the text's column, and the first characters of those values.
_NOT_A_TEXT = re.compile("|".join([_TOTAL.pattern, _NUMBER.pattern, _MARKDOWN.pattern, *_FILLERS]))
_NOT_A_TEXT_STARTS = {"", *"合总總小共汇匯平gst", *"0123456789-+¥￥$=—/`:", *" \t\u3000\xa0\ufeff"}


def starts_as_totals(row: Row) -> bool:
    """Return whether the row has a word for totals and then only numbers, as `合计,120,100%` does."""
    cells = _filled_cells(row)
    return bool(cells) and bool(_TOTAL.fullmatch(cells[0])) and all(map(_NUMBER.fullmatch, cells[1:]))


@dataclass
class NonDataRowFinder:
    """Finds the totals and the repeated headers of one table."""

    header: Row  # empty if there is none
    rows_above: list[Row]  # the rows above the data: the titles, and each row of the header
    text_column: int | None
    label_column: int | None
    totals_lines: Collection[int] = field(default_factory=frozenset)  # the lines that a workbook marks as totals

    def find(self, rows: list[Row], lines: Sequence[int]) -> dict[int, LeftOut]:
        """Return the positions of the rows that are not data, each with the reason. Rows are as wide as the table."""
        reasons = {}
        suspects = set(self._suspect_positions(rows))
        classes: set[str] | None = None
        for position in suspects:
            row = rows[position]
            if self._is_header(row):
                reasons[position] = LeftOut.HEADER
            elif len(row) > 1 and _is_markdown(row):
                reasons[position] = LeftOut.MARKDOWN
            elif self._has_total_outside_text(row):
                reasons[position] = LeftOut.TOTALS
            elif len(row) > 1 and self.text_column is not None and starts_as_totals(row):
                # `合计,3` may be the text 合计 in the class 3. The row counts as totals only if it is the last row,
                # or if it has numbers and its label is not the label of any other row.
                if classes is None:
                    classes = {self._label(other) for index, other in enumerate(rows) if index not in suspects} - {""}
                has_class = self._label(row) in classes
                if position == len(rows) - 1 or (len(_filled_cells(row)) > 1 and not has_class):
                    reasons[position] = LeftOut.TOTALS
        if self.totals_lines:
            reasons |= {position: LeftOut.TOTALS for position, line in enumerate(lines) if line in self.totals_lines}
        return reasons

    def is_reordered_header(self, row: Row) -> bool:
        """Return whether a repeated header has its columns in another order, as `类别,内容` has after `内容,类别`."""
        return row not in self.rows_above and not self._has_names_in_place(row)

    def _suspect_positions(self, rows: list[Row]) -> list[int]:
        """Return the positions of the few rows whose text is blank, a number, a word for totals or a column's name."""
        column = self.text_column or 0
        names = {normalize_name(str(cell)) for row in self.rows_above for cell in row} | TEXT_NAMES
        max_length = max([_MAX_TOTAL_LENGTH, *(len(str(row[column])) for row in self.rows_above if column < len(row))])
        # The length and the first character rule out most texts, much faster than the full test.
        starts = {name[:1] for name in names} | _NOT_A_TEXT_STARTS
        cells = [str(row[column]) for row in rows]
        positions = [
            index for index, cell in enumerate(cells) if len(cell) <= max_length and cell[:1].lower() in starts
        ]
        return [
            index
            for index in positions
            if (cell := normalize_name(cells[index])) in names or _NOT_A_TEXT.fullmatch(cell)
        ]

    def _is_header(self, row: Row) -> bool:
        """Return whether the row repeats a title or the header, as happens where two exports were pasted together."""
        if row in self.rows_above or (self.header and self._has_names_in_place(row)):
            return True
        return len(self.header) > 1 and sorted(_filled_cells(row)) == sorted(_filled_cells(self.header))

    def _has_names_in_place(self, row: Row) -> bool:
        """Return whether the row names the text and the label in the same columns as the header does."""
        if _filled_cells(row) == _filled_cells(self.header):
            return True
        if self.text_column is None or self.label_column is None:
            return False
        return self._has_name_for("text", row, self.text_column) and self._has_name_for("label", row, self.label_column)

    def _has_name_for(self, role: str, row: Row, column: int) -> bool:
        name = normalize_name(str(row[column]))
        is_as_in_header = column < len(self.header) and name == normalize_name(str(self.header[column]))
        return bool(name) and (is_as_in_header or role_of(name, ReadOptions()) == role)

    def _has_total_outside_text(self, row: Row) -> bool:
        """Return whether the row's only word means totals and is not in the text's column.

        Below the header `序号,内容,件数`, examples are `合计,,120` and `供水 汇总,,35`.
        """
        if self.text_column is None or _is_word(row[self.text_column]):
            return False
        words = [cell for cell in _filled_cells(row) if not _NUMBER.fullmatch(cell)]
        if len(words) != 1:
            return False
        has_numbers = len(_filled_cells(row)) > 1
        return bool(_TOTAL.fullmatch(words[0]) or (has_numbers and _SUBTOTAL.fullmatch(words[0])))

    def _label(self, row: Row) -> str:
        return "" if self.label_column is None else str(row[self.label_column])


def _filled_cells(row: Row) -> list[str]:
    """Return the row's cells in normalized form, without blanks, dashes and error values."""
    cells = (normalize_name(str(cell)) for cell in row if not is_error_value(cell))
    return [cell for cell in cells if cell not in _FILLERS]


def _is_markdown(row: Row) -> bool:
    """Return whether the row is a code fence, or the line below a Markdown table's header."""
    cells = _filled_cells(row)
    if len(cells) == 1 and not cells[0].startswith("`"):  # a text may be only dashes
        return False
    return bool(cells) and all(map(_MARKDOWN.fullmatch, cells))


def _is_word(cell: Any) -> bool:
    return any(not _NUMBER.fullmatch(value) for value in _filled_cells([cell]))
