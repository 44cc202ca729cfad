"""Turns records into rows for a model, starting from each record's original text.

A model applies its own recipe, so it ignores what earlier steps in a pipe did to the text.
"""

from zhtk.core.errors import DataError
from zhtk.core.rows import Record, Rows, original_texts
from zhtk.core.vectors import Vectors
from zhtk.io.columns.joining import joined_titles
from zhtk.steps.recipe import Recipe


def required_fields(own_fields: list[str]) -> tuple[str, ...]:
    """Return the fields that each record must have: those that the user made for training, or else the text."""
    return tuple(own_fields or ["text"])


def rows_from_originals(
    recipe: Recipe, own_fields: list[str], records: list[Record], with_titles: bool = False
) -> Rows:
    """Return the records as rows, after applying the recipe to their original texts.

    `own_fields` are the fields that the user made for training, such as `tokens`. Each record must have them too.
    """
    for name in required_fields(own_fields):
        if not all(name in record for record in records):
            source = f"your own {name}" if own_fields else name
            raise DataError(f"this model was trained on {source}, so each row needs '{name}', made the same way")
    texts = original_texts(records)
    vectors = None
    if "vector" in own_fields:
        vectors = Vectors.from_fields([record["vector"] for record in records], "the input")
    if "tokens" not in own_fields:
        titles = joined_titles(records) if with_titles else None
        return recipe.apply(Rows(texts, vectors=vectors, titles=Rows(titles) if titles else None))
    _, frozen, learning = recipe.phases()
    if "heads" in own_fields:  # heads are positions of tokens, so no step may edit the tokens
        tokens = [record["tokens"] for record in records]
        heads = [record["heads"] for record in records]
        return (frozen + learning).apply(Rows(texts, tokens, vectors, heads))
    return (frozen + learning).apply(Rows(texts, _edited_tokens(recipe, texts, records), vectors))


def _edited_tokens(recipe: Recipe, texts: list[str], records: list[Record]) -> list[list[str]]:
    """Return the user's own tokens after the recipe's editing steps.

    These tokens cannot be made again from the text, so each row gets only the steps that it has not had yet.
    """
    editing = recipe.phases().editing
    tokens = [record["tokens"] for record in records]
    histories = [record.get("_steps", "") for record in records]
    for history in set(histories):
        positions = [row for row, other in enumerate(histories) if other == history]
        remaining_steps = Recipe(step for step in recipe.remaining_after(history).steps if step in editing.steps)
        edited = remaining_steps.apply(Rows(texts, tokens).take(positions))
        for row, row_tokens in zip(positions, edited.tokens or (), strict=True):
            tokens[row] = row_tokens
    return tokens
