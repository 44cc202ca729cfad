"""A table in no particular format."""

from typing import NamedTuple


class Table(NamedTuple):
    title: str
    headers: list[str]  # one that starts with `>` marks numbers
    rows: list[list[str]]
    legend: str = ""

    def only(self, columns: list[int]) -> "Table":
        return self._replace(
            headers=[self.headers[at] for at in columns], rows=[[row[at] for at in columns] for row in self.rows]
        )
