"""Rows held by column: the form in which steps and models work."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from zhtk.core.arrays import Array
    from zhtk.core.vectors import Vectors

Record = dict[str, Any]
Item = TypeVar("Item")


@dataclass(frozen=True)
class Rows:
    """Its texts and tokens are lists or, for very many rows in training, each a `Column`."""

    texts: Sequence[str]
    tokens: Sequence[list[str]] | None = None
    vectors: "Vectors | None" = None
    heads: Sequence[list[int]] | None = None
    # Flags the rows that are nobody's message, such as a class's keywords. Each copy of these counts as a text.
    is_public: Sequence[bool] | None = None

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: "Rows") -> "Rows":
        return Rows(
            joined(self.texts, other.texts),
            None if self.tokens is None or other.tokens is None else joined(self.tokens, other.tokens),
            None if self.vectors is None or other.vectors is None else self.vectors.join([self.vectors, other.vectors]),
            None if self.heads is None or other.heads is None else joined(self.heads, other.heads),
            None if self.is_public is None and other.is_public is None else [*self._flags(), *other._flags()],
        )

    def _flags(self) -> Sequence[bool]:
        return [False] * len(self) if self.is_public is None else self.is_public

    def between(self, start: int, end: int) -> "Rows":
        return self._select(lambda column: column[start:end], range(start, min(end, len(self))))

    def take(self, indices: "Sequence[int] | Array") -> "Rows":
        return self._select(lambda column: taken(column, indices), indices)

    def _select(self, pick: Callable[[Sequence[Any]], Sequence[Any]], indices: "Sequence[int] | Array") -> "Rows":
        columns = self.tokens, self.heads, self.is_public
        tokens, heads, is_public = (None if column is None else pick(column) for column in columns)
        vectors = None if self.vectors is None else self.vectors.take(indices)
        return Rows(pick(self.texts), tokens, vectors, heads, is_public)

    @property
    def spaced(self) -> list[str]:
        """The texts or, once they are cut, their tokens joined by spaces."""
        return list(self.texts if self.tokens is None else map(" ".join, self.tokens))


def taken(items: Sequence[Item], indices: "Sequence[int] | Array") -> Sequence[Item]:
    if isinstance(items, list):
        return list(map(items.__getitem__, indices.tolist() if hasattr(indices, "tolist") else indices))
    import numpy as np

    column: Any = items
    return column.take(np.asarray(indices, np.int64))  # type: ignore[no-any-return]


def joined(first: Sequence[Item], second: Sequence[Item]) -> Sequence[Item]:
    if isinstance(first, list):
        return [*first, *second]
    from zhtk.core.column import ColumnBuilder

    builder, items = ColumnBuilder[Any](), chain(first, second)
    while part := list(islice(items, 10_000)):
        builder.extend(part)
    return builder.finish()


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
