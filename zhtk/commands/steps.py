"""Makes a command of each step."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from zhtk.commands.base import INPUT, JOBS, OUTPUT, TO, Arguments, Command, reader, showing_progress, stream, writer
from zhtk.errors import DataError, UsageError
from zhtk.io import MATRIX_FORMATS, WRITE_FORMATS
from zhtk.io.reader import Reader
from zhtk.io.writer import Writer, format_of
from zhtk.labels import label_sets, one_spelling
from zhtk.rows import Record, Rows
from zhtk.steps import step_class, step_entry
from zhtk.steps.lexicon import find_lexicon
from zhtk.steps.recipe import Recipe

_ALL_FORMATS = (*WRITE_FORMATS, *MATRIX_FORMATS)
_TO_ANY = replace(TO, choices=_ALL_FORMATS, help=f"the output's format: {', '.join(_ALL_FORMATS)}")
STREAMING = (*OUTPUT, JOBS, *INPUT)
WITH_MATRICES = tuple(_TO_ANY if option is TO else option for option in STREAMING)

# Takes records and whether to write fields into them; gives their rows and the names of the vectors' columns.
Vectorizing = Callable[[list[Record], bool], tuple[Rows, list[str] | None]]


def step_command(name: str) -> Command:
    step = step_class(name)
    options = (*step.options, *(WITH_MATRICES if step_entry(name).makes == "vector" else STREAMING))
    return Command(partial(_run_step, name), step.__doc__ or "", step.example, options, writes_records=True)


def _run_step(name: str, arguments: Arguments) -> None:
    run_recipe(recipe_of(name, arguments), arguments)


def recipe_of(name: str, arguments: Arguments) -> Recipe:
    step = step_class(name)
    return Recipe([step(name, {option.key: arguments[option.key] for option in step.options}, find_lexicon)])


def run_recipe(recipe: Recipe, arguments: Arguments) -> Recipe:
    """Returns the recipe as it was fitted."""
    recipe.remember()
    source, format = reader(arguments, passes_columns_on=True), format_of(arguments["output"], arguments["to"])
    recipe = recipe.unfitted()
    if format in MATRIX_FORMATS:
        if not recipe.makes("vector"):
            raise UsageError(f"{format} holds vectors, so the recipe must end in vectorize")
        write_vectors(source, partial(_vectorize, recipe, format == "npz"), arguments)
    elif recipe.learns:
        sink = writer(arguments)
        with showing_progress():
            batches = list(source)
            recipe.update([record for batch in batches for record in batch.records])
        sink.write(map(sink.pack, batches))
    else:
        stream(source, recipe.update, arguments)
    return recipe


def _vectorize(recipe: Recipe, with_names: bool, records: list[Record], _: bool) -> tuple[Rows, list[str] | None]:
    rows = recipe.run_on(records)
    last: Any = recipe.steps[-1]
    return rows, last.feature_names(rows) if with_names else None


def write_vectors(source: Reader, vectorize: Vectorizing, arguments: Arguments) -> None:
    path, format = arguments["output"], format_of(arguments["output"], arguments["to"])
    if format not in MATRIX_FORMATS:
        stream(source, partial(_add_fields, vectorize), arguments)
        return
    from zhtk.io.matrices import write_npz, write_svmlight

    sink = Writer(path, format)
    with showing_progress():
        records = [record for batch in source for record in batch.records]
        if not records:
            raise DataError("the input is empty: there are no rows")
        rows, names = vectorize(records, False)
    assert rows.vectors is not None
    labels = one_spelling(label_sets([record.get("label") for record in records]))
    with sink.opened() as file:
        if format == "npz":
            write_npz(file, rows.vectors, labels, names)
        else:
            write_svmlight(file, rows.vectors, labels)


def _add_fields(vectorize: Vectorizing, records: list[Record]) -> None:
    if records:
        vectorize(records, True)
