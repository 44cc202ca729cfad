"""`vectorize` is a step with two abilities of its own: using a model's vectoriser, and saving word vectors."""

from functools import partial
from typing import Any

from zhtk.commands.base import Arguments, load_model, reader
from zhtk.commands.steps import recipe_of, run_recipe, step_command, write_vectors
from zhtk.errors import UsageError
from zhtk.io.atomic import check_writable
from zhtk.io.records import set_aside
from zhtk.models.model import Model
from zhtk.options import Option
from zhtk.rows import Record, Rows
from zhtk.steps.vectorize import Vectorize


def _run(arguments: Arguments) -> None:
    path, saved = arguments["model"], arguments["save_vectors"]
    if saved:
        check_writable(saved)
    if path and any(arguments[option.key] != option.default for option in Vectorize.options):
        raise UsageError("with -m, the model's own vectoriser is used, so leave out the options that set one up")
    model = load_model(arguments) if path else None
    recipe = model.recipe if model else recipe_of("vectorize", arguments)
    if saved and not any(step.values.get("method") == "word2vec" for step in recipe.steps):
        raise UsageError("--save-vectors needs --method word2vec, or a model that was trained with it")
    if model:
        if not recipe.makes("vector") and not getattr(model.classifier, "vectorizer", None):
            raise UsageError(f"{path} has no vectoriser: train it after vectorize, or as a kind that reads vectors")
        write_vectors(reader(arguments, remembered=model.columns), partial(_apply, model), arguments)
    else:
        recipe = run_recipe(recipe, arguments)
    last: Any = recipe.steps[-1] if recipe.steps else None
    if saved and last.state:
        last.embeddings.write(saved)


def _apply(model: Model, records: list[Record], with_fields: bool) -> tuple[Rows, None]:
    """`_steps` gains nothing: no later command could fit this vectoriser again, so these count as your own."""
    rows = model.prepare(records)
    classifier: Any = model.classifier
    vectors = classifier.vectorizer.transform(rows) if rows.vectors is None else rows.vectors
    if with_fields:
        set_aside(records, ["vector"])
        for record, vector in zip(records, vectors.to_fields(), strict=True):
            record["vector"] = vector
    return Rows(rows.texts, vectors=vectors), None


_STEP = step_command("vectorize")
COMMAND = _STEP._replace(
    run=_run,
    options=(
        Option("model", "apply this model's fitted steps and vectoriser", metavar="FILE", short="m"),
        Option("save-vectors", "write the word vectors in word2vec format; binary for .bin", metavar="FILE"),
        *_STEP.options,
    ),
)
