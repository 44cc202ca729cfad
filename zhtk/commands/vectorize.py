"""Defines `zhtk vectorize`. This step can also use a saved model's vectoriser, and save word vectors."""

from functools import partial
from typing import Annotated

from typer import Option

from zhtk.commands.shared.definition import StepOptions, command
from zhtk.commands.shared.options import Device, Input, Jobs, StepOutput
from zhtk.commands.shared.saved_models import jobs_for, load_model
from zhtk.commands.shared.streaming import matrix_writer, run_recipe, stream, write_matrix
from zhtk.core.errors import UsageError
from zhtk.core.rows import Record
from zhtk.features.vectorize_methods import WordVectorMean
from zhtk.io import MATRIX_FORMATS
from zhtk.io.batch import Needs
from zhtk.io.files.atomic import check_writable
from zhtk.io.records import rename_fields_to_orig
from zhtk.models.classical.vector_kind import VectorKind
from zhtk.models.model import Model
from zhtk.steps.vectorize import strategy_of


@command()
def vectorize(
    *,
    model_path: Annotated[
        str | None,
        Option(
            "--model",
            "-m",
            metavar="FILE",
            help="use the steps and vectoriser of this saved model, instead of fitting new ones",
        ),
    ] = None,
    save_vectors: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="write the word vectors to this file, in word2vec format; binary if the name ends in .bin",
        ),
    ] = None,
    options: StepOptions,
    device: Device = "auto",
    output: StepOutput,
    jobs: Jobs = None,
    rows_in: Input,
) -> None:
    recipe = options.recipe().to_device(device)
    if save_vectors:
        check_writable(save_vectors)
    if model_path and str(recipe) != options.name:
        raise UsageError("with -m, the model's own vectoriser is used, so leave out the options that set one up")
    model = load_model(model_path, device) if model_path else None
    recipe = model.recipe if model else recipe
    if save_vectors and not isinstance(strategy_of(recipe.steps), WordVectorMean):
        raise UsageError("--save-vectors needs --method word2vec, or a model that was trained with it")
    if model:
        _vectorize_with_model(model, rows_in, output, jobs)
    else:
        recipe = run_recipe(recipe, rows_in, output, jobs)
    strategy = strategy_of(recipe.steps)
    if save_vectors and isinstance(strategy, WordVectorMean) and strategy.state:
        strategy.embeddings.write(save_vectors)


def _vectorize_with_model(model: Model, rows_in: Input, output: StepOutput, jobs: int | None) -> None:
    """Write the vectors that a saved model makes for the input rows."""
    kind = model.classifier
    if not isinstance(kind, VectorKind) or model.reads_own_vectors:
        raise UsageError("the model has no vectoriser: train it after vectorize, or as a kind that reads vectors")
    is_matrix = output.format in MATRIX_FORMATS
    source = rows_in.reader(Needs(answers_at_once=not is_matrix and not output.output), model.columns)
    if not is_matrix:
        stream(source, partial(_add_vectors, model, kind), output.writer(), jobs_for(model, jobs))
        return
    sink = matrix_writer(output)
    records = [record for batch in source for record in batch.records]
    write_matrix(sink, records, kind.vectors_of(model.prepare(records)) if records else None, None)


def _add_vectors(model: Model, kind: VectorKind, records: list[Record]) -> None:
    """Add the model's `vector` to each record.

    Nothing is added to `_steps`, because no later command could fit this vectoriser again. Later commands therefore
    treat these vectors as the user's own.
    """
    if records:
        vectors = kind.vectors_of(model.prepare(records))
        rename_fields_to_orig(records, ["vector"])
        for record, vector in zip(records, vectors.to_fields(), strict=True):
            record["vector"] = vector
