"""Defines a table of text that can be formatted for a terminal, HTML, Markdown or LaTeX."""

from typing import NamedTuple


class Table(NamedTuple):
    """Contains a table's text. The legend is a note that is shown below the table."""

    title: str
    headers: list[str]  # a header that starts with `>` marks a right-aligned column of numbers
    rows: list[list[str]]
    legend: str = ""

    def select_columns(self, columns: list[int]) -> "Table":
        return self._replace(
            headers=[self.headers[index] for index in columns],
            rows=[[row[index] for index in columns] for row in self.rows],
        )
