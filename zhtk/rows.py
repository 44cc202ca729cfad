"""Rows held by column: the form in which steps and models work."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Record = dict[str, Any]


@dataclass(frozen=True)
class Rows:
    texts: list[str]
    tokens: list[list[str]] | None = None

    def __len__(self) -> int:
        return len(self.texts)

    def between(self, start: int, end: int) -> "Rows":
        return Rows(self.texts[start:end], None if self.tokens is None else self.tokens[start:end])

    def take(self, indices: Sequence[int]) -> "Rows":
        tokens = self.tokens
        return Rows([self.texts[i] for i in indices], None if tokens is None else [tokens[i] for i in indices])


def original_texts(records: Sequence[Record]) -> list[str]:
    """Each record's text as it was before any step."""
    return [record["_raw"] if "_raw" in record else record.get("text", "") for record in records]
