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


def working_texts(records: Sequence[Record]) -> list[str]:
    """Each record's text as the steps have left it."""
    return [" ".join(record["tokens"]) if "tokens" in record else record.get("text", "") for record in records]


def original_texts(records: Sequence[Record]) -> list[str]:
    """Each record's text as it was before any step."""
    return [record["_raw"] if "_raw" in record else record.get("text", "") for record in records]


def identifying_texts(records: Sequence[Record]) -> list[str]:
    """What tells one row from another: the original text, or the tokens of a row without any."""
    texts = original_texts(records)
    return texts if all(texts) else [text or cut for text, cut in zip(texts, working_texts(records), strict=True)]
