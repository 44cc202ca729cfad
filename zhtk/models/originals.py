"""A model reads each record as it was before any step, whatever was done to it since."""

from zhtk.core.errors import DataError
from zhtk.core.rows import Record, Rows, original_texts
from zhtk.core.vectors import Vectors
from zhtk.steps.recipe import Recipe


def required_fields(own_fields: list[str]) -> tuple[str, ...]:
    """Return the fields that each record must have: those that the user made for training, or else the text."""
    return tuple(own_fields or ["text"])


def rows_from_originals(recipe: Recipe, own_fields: list[str], records: list[Record]) -> Rows:
    """`own_fields` are those that the user made for training, and must therefore bring again."""
    for name in required_fields(own_fields):
        if not all(name in record for record in records):
            source = f"your own {name}" if own_fields else name
            raise DataError(f"this model was trained on {source}, so each row needs '{name}', made the same way")
    texts, vectors = original_texts(records), None
    if "vector" in own_fields:
        vectors = Vectors.from_fields([record["vector"] for record in records], "the input")
    if "tokens" not in own_fields:
        return recipe.apply(Rows(texts, None, vectors))
    _, frozen, learning = recipe.phases()
    if "heads" in own_fields:  # they point at the tokens as these are, so no step may edit those
        tokens, heads = ([record[name] for record in records] for name in ("tokens", "heads"))
        return (frozen + learning).apply(Rows(texts, tokens, vectors, heads))
    return (frozen + learning).apply(Rows(texts, _edited_tokens(recipe, texts, records), vectors))


def _edited_tokens(recipe: Recipe, texts: list[str], records: list[Record]) -> list[list[str]]:
    """The user's own tokens cannot be made again, so each row gets only the steps that it has not had."""
    editing = recipe.phases().editing
    tokens = [record["tokens"] for record in records]
    histories = [record.get("_steps", "") for record in records]
    for history in set(histories):
        at = [row for row, other in enumerate(histories) if other == history]
        undone = Recipe(step for step in recipe.after(history).steps if step in editing.steps)
        edited = undone.apply(Rows(texts, tokens).take(at))
        for row, row_tokens in zip(at, edited.tokens or (), strict=True):
            tokens[row] = row_tokens
    return tokens
