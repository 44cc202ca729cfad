"""Rows held by column: the form in which steps and models work."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from zhtk.core.vectors import Vectors

Record = dict[str, Any]
MANY_ROWS = 200_000


@dataclass(frozen=True)
class Rows:
    texts: list[str]
    tokens: list[list[str]] | None = None
    vectors: "Vectors | None" = None
    heads: list[list[int]] | None = None

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: "Rows") -> "Rows":
        return Rows(
            self.texts + other.texts,
            None if self.tokens is None or other.tokens is None else self.tokens + other.tokens,
            None if self.vectors is None or other.vectors is None else self.vectors.join([self.vectors, other.vectors]),
            None if self.heads is None or other.heads is None else self.heads + other.heads,
        )

    def between(self, start: int, end: int) -> "Rows":
        return self._select(lambda column: column[start:end], range(start, min(end, len(self))))

    def take(self, indices: Sequence[int]) -> "Rows":
        return self._select(lambda column: list(map(column.__getitem__, indices)), indices)

    def _select(self, pick: Callable[[list[Any]], list[Any]], indices: Sequence[int]) -> "Rows":
        tokens, heads = (None if column is None else pick(column) for column in (self.tokens, self.heads))
        return Rows(pick(self.texts), tokens, None if self.vectors is None else self.vectors.take(indices), heads)

    @property
    def spaced(self) -> list[str]:
        """The texts or, once they are cut, their tokens joined by spaces."""
        return self.texts if self.tokens is None else list(map(" ".join, self.tokens))


def sharing_words(tokens: list[list[str]]) -> list[list[str]]:
    """With one object for each word, which takes a fifth of the memory. It is worth its time beyond `MANY_ROWS`."""
    return [list(map(sys.intern, row)) for row in tokens]


def working_texts(records: Sequence[Record]) -> list[str]:
    """Each record's text as the steps have left it."""
    return [" ".join(record["tokens"]) if "tokens" in record else record.get("text", "") for record in records]


def original_texts(records: Sequence[Record]) -> list[str]:
    """Each record's text as it was before any step."""
    return [record["_raw"] if "_raw" in record else record.get("text", "") for record in records]


def identifying_texts(records: Sequence[Record]) -> list[str]:
    """What tells one row from another: the original text or, without any, the tokens or the vector."""
    texts = original_texts(records)
    if all(texts):
        return texts
    others = zip(texts, working_texts(records), records, strict=True)
    return [text or cut or ("" if "text" in record else str(record.get("vector"))) for text, cut, record in others]
