"""Finding the rows of a table that are not data: totals, and a header that comes again further down."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from zhtk.io.batch import ReadOptions
from zhtk.io.columns.error_values import is_error_value
from zhtk.io.columns.names import TEXT_NAMES, plain, role_of
from zhtk.io.left_out import LeftOut

Row = list[Any]

_LONGEST_TOTAL = 12
_COUNT = r"\d[\d,]*[条件个行项笔]?(?:记录|数据|工单)?"
_TOTAL = re.compile(
    rf"(?:[合总總小共][计計]|汇总|匯總|总数|(?:grand|sub)?totals?|sum)[:：]?(?:共?{_COUNT})?|共{_COUNT}"
)
_SUBTOTAL = re.compile(r".+(?:汇总|小计|合计|计数|total)")  # Excel's Subtotal command writes "供水 汇总"
_FIGURE = re.compile(r"[-+¥￥$]?\d[\d,.]*[%条件个行项笔次元]?|=(?:sum|subtotal|count)\w*\(.*")
_FILLERS = ("", "-", "--", "—", "——", "/")
_NO_TEXT = re.compile("|".join([_TOTAL.pattern, _FIGURE.pattern, *_FILLERS]))
_STARTS_OF_NO_TEXT = {"", *"合总總小共汇匯gst", *"0123456789-+¥￥$=—/", *" \t\u3000\xa0\ufeff"}


def starts_as_totals(row: Row) -> bool:
    """Tell whether the row is a word such as 合计, followed by figures alone."""
    cells = _filled_cells(row)
    return bool(cells) and bool(_TOTAL.fullmatch(cells[0])) and all(map(_FIGURE.fullmatch, cells[1:]))


@dataclass
class OtherRows:
    """What tells such rows from the data of one table."""

    header: Row  # empty if there is none
    rows_above: list[Row]  # the titles, and each row of the header
    text_column: int | None
    label_column: int | None
    totals_lines: Collection[int] = field(default_factory=frozenset)  # as a workbook itself marks them

    def find(self, rows: list[Row], lines: Sequence[int]) -> dict[int, LeftOut]:
        """Return the positions of the rows that are not data, each with the reason. Rows are as wide as the table."""
        found = {}
        suspects = set(self._suspects(rows))
        classes: set[str] | None = None
        for position in suspects:
            row = rows[position]
            if self._is_header(row):
                found[position] = LeftOut.HEADER
            elif self._is_totals_beside_text(row):
                found[position] = LeftOut.TOTALS
            elif len(row) > 1 and self.text_column is not None and starts_as_totals(row):
                # 合计 may be a text. Then it is not the last row, and it has no figures but a class that others have.
                if classes is None:
                    classes = {self._label(other) for at, other in enumerate(rows) if at not in suspects} - {""}
                has_class = self._label(row) in classes
                if position == len(rows) - 1 or (len(_filled_cells(row)) > 1 and not has_class):
                    found[position] = LeftOut.TOTALS
        if self.totals_lines:
            found |= {position: LeftOut.TOTALS for position, line in enumerate(lines) if line in self.totals_lines}
        return found

    def changes_order(self, row: Row) -> bool:
        """Tell whether a header that comes again has its text or label in another column than the first one had."""
        return row not in self.rows_above and not self._has_names_in_place(row)

    def _suspects(self, rows: list[Row]) -> list[int]:
        """Return the positions of the few rows whose text is blank, a figure, a word for totals or a column's name."""
        column = self.text_column or 0
        names = {plain(str(cell)) for row in self.rows_above for cell in row} | TEXT_NAMES
        longest = max([_LONGEST_TOTAL, *(len(str(row[column])) for row in self.rows_above if column < len(row))])
        # Its first character rules out most texts, at a fraction of the cost.
        starts = {name[:1] for name in names} | _STARTS_OF_NO_TEXT
        cells = [str(row[column]) for row in rows]
        short = [at for at, cell in enumerate(cells) if len(cell) <= longest and cell[:1].lower() in starts]
        return [at for at in short if plain(cells[at]) in names or _NO_TEXT.fullmatch(plain(cells[at]))]

    def _is_header(self, row: Row) -> bool:
        if row in self.rows_above or (self.header and self._has_names_in_place(row)):
            return True
        return len(self.header) > 1 and sorted(_filled_cells(row)) == sorted(_filled_cells(self.header))

    def _has_names_in_place(self, row: Row) -> bool:
        if _filled_cells(row) == _filled_cells(self.header):
            return True
        if self.text_column is None or self.label_column is None:
            return False
        return self._names(row, self.text_column, "text") and self._names(row, self.label_column, "label")

    def _names(self, row: Row, column: int, role: str) -> bool:
        name = plain(str(row[column]))
        is_as_in_header = column < len(self.header) and name == plain(str(self.header[column]))
        return bool(name) and (is_as_in_header or role_of(name, ReadOptions()) == role)

    def _is_totals_beside_text(self, row: Row) -> bool:
        """Tell whether the row has a word for totals in another column than the text's, and figures alone besides."""
        if self.text_column is None or _is_word(row[self.text_column]):
            return False
        words = [cell for cell in _filled_cells(row) if not _FIGURE.fullmatch(cell)]
        if len(words) != 1:
            return False
        has_figures = len(_filled_cells(row)) > 1
        return bool(_TOTAL.fullmatch(words[0]) or (has_figures and _SUBTOTAL.fullmatch(words[0])))

    def _label(self, row: Row) -> str:
        return "" if self.label_column is None else str(row[self.label_column])


def _filled_cells(row: Row) -> list[str]:
    cells = (plain(str(cell)) for cell in row if not is_error_value(cell))
    return [cell for cell in cells if cell not in _FILLERS]


def _is_word(cell: Any) -> bool:
    return any(not _FIGURE.fullmatch(value) for value in _filled_cells([cell]))
