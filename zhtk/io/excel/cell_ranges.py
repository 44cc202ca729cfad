"""Parses and formats Excel's ranges of cells, such as A1:C6."""

import re
from functools import cache
from typing import NamedTuple

EXCEL_ROWS, EXCEL_COLUMNS = 1_048_576, 16_384

_CORNER = re.compile(r"\$?([A-Za-z]*)\$?(\d*)")


@cache
def column_number(letters: str) -> int:
    """Return the number of a column, where A is 0."""
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


@cache
def column_letters(number: int) -> str:
    """Return the letters of a column, where 0 is A."""
    higher, last = divmod(number, 26)
    return (column_letters(higher - 1) if higher else "") + chr(ord("A") + last)


class CellRange(NamedTuple):
    """Describes a rectangle of cells by its inclusive bounds. Columns count from 0 and rows from 1."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def parse(cls, text: str) -> "CellRange":
        """Read a range such as A1:C6, $A$1, A:C or 1:6."""
        corners = [_CORNER.findall(corner)[0] for corner in text.split(":")]
        (left, top), (right, bottom) = corners[0], corners[-1]
        return cls(
            column_number(left) if left else 0,
            int(top) if top else 1,
            column_number(right) if right else EXCEL_COLUMNS - 1,
            int(bottom) if bottom else EXCEL_ROWS,
        )

    def to_text(self, absolute: bool = False) -> str:
        """Return the range as A1:C6, or as $A$1:$C$6."""
        dollar = "$" if absolute else ""
        first = f"{dollar}{column_letters(self.left)}{dollar}{self.top}"
        return f"{first}:{dollar}{column_letters(self.right)}{dollar}{self.bottom}"

    def overlaps(self, other: "CellRange") -> bool:
        """Return whether the two ranges share a cell."""
        share_columns = self.left <= other.right and other.left <= self.right
        return share_columns and self.top <= other.bottom and other.top <= self.bottom

    def widened_to(self, column: int) -> "CellRange":
        """Return the range, extended to the right if necessary so that it reaches `column`."""
        return self._replace(right=max(self.right, column))
