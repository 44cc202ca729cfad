"""Defines `zhtk grid`, which compares recipes and kinds of model."""

import os
from typing import Annotated

from typer import Option

from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import AsJson, Device, Input, Lang, Seed
from zhtk.commands.shared.printing import progress_display, wants_table
from zhtk.core.errors import UsageError, ZhtkError
from zhtk.core.options import parse_set_options
from zhtk.grid.cells import GridDesign
from zhtk.grid.presets import Preset
from zhtk.grid.result_row import ResultRow
from zhtk.grid.results import Results
from zhtk.grid.runner import Grid, GridOptions, train_cell
from zhtk.io.batch import Needs
from zhtk.io.files.atomic import check_writable
from zhtk.io.files.input_guard import protect_input
from zhtk.io.model_file.archive import check_destination
from zhtk.report.grid_comparison import Comparison
from zhtk.report.grid_output import format_of_report, write_report
from zhtk.report.language import translator
from zhtk.runtime.devices import gpu_count
from zhtk.runtime.interrupts import SignalInterrupt
from zhtk.runtime.notes import note
from zhtk.runtime.parallel import usable_cores
from zhtk.training.gathering import gather


@command(
    "zhtk grid q.jsonl --vary seg --vary 'stop --lexicon tax' --vary desym --model lr,svm,nb --report grid.html\n"
    "zhtk grid q.jsonl --steps seg --model lr --set lr.C=1,10 --save-best best.zhtk"
)
def grid(
    *,
    vary: Annotated[
        list[str] | None,
        Option(metavar="STEP", help="try with and without this step; can be repeated, to try every combination"),
    ] = None,
    steps: Annotated[
        list[str] | None,
        Option(metavar="RECIPE", help="a recipe to try, or to start from with --vary; can be repeated"),
    ] = None,
    preset: Annotated[
        Preset | None, Option(help="repeat the experiment of a paper: Zhang et al. or Fearn et al.")
    ] = None,
    lexicons: Annotated[
        list[str] | None,
        Option(
            "--lexicon",
            metavar="LEXICON",
            help=(
                "the lexicon for the stop step of a preset or the default grid: a built-in name or a file; can be"
                " repeated"
            ),
        ),
    ] = None,
    kinds: Annotated[
        list[str] | None,
        Option("--model", "-m", metavar="KIND", help="kinds of model to try, separated by commas; see 'zhtk models'"),
    ] = None,
    values: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="parameter values to try, such as lr.C=1,10; can be repeated"),
    ] = None,
    folds: Annotated[
        int | None,
        Option(metavar="N", min=2, max=100, help=f"number of cross-validation folds (default: {GridOptions.folds})"),
    ] = None,
    seeds: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            max=100,
            help="how many seeds to train with on each fold (default: 3 for models that depend on the seed, else 1)",
        ),
    ] = None,
    valid: Annotated[
        str | None,
        Option(metavar="FILE", help="compare the cells on this validation file, instead of by cross-validation"),
    ] = None,
    test: Annotated[
        str | None,
        Option(metavar="FILE", help="also score each cell on this test file; it is never used to choose the best"),
    ] = None,
    reports: Annotated[
        list[str] | None,
        Option(
            "--report",
            metavar="FILE",
            help="write a report to this file: .html, .md, .tex, .csv, .svg, .pdf or .png; can be repeated",
        ),
    ] = None,
    save_best: Annotated[
        str | None, Option(metavar="FILE", help="train the best cell on all rows, and save the model to this file")
    ] = None,
    output: Annotated[
        str | None,
        Option(
            "--output", "-o", metavar="FILE", help="write one JSON result for each cell to this file, as each finishes"
        ),
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="run everything again, even what was finished before")] = False,
    jobs: Annotated[
        int | None,
        Option(
            "--jobs",
            "-j",
            metavar="N",
            min=1,
            max=256,
            help="how many models to train at the same time; by default, one for each core",
        ),
    ] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="run on this Dask cluster")] = None,
    device: Device = "auto",
    seed: Seed = 0,
    lang: Lang = None,
    as_json: AsJson = False,
    rows_in: Input,
) -> None:
    """Try every recipe (a list of steps) with every kind of model, and test which differences are real and which may be
    chance. Each combination of a recipe and a model is called a cell. All cells are scored on the same cross-validation
    folds.

    With no options, grid tries linear, svm and nb, each with and without seg, stop and desym.

    If the command is interrupted, run the same command again to continue.
    """
    if valid and folds:
        raise UsageError("give --valid or --folds, not both")
    design = GridDesign(
        vary=vary or (),
        steps=steps or (),
        kinds=kinds or (),
        settings=parse_set_options(values or ()),
        preset=preset,
        lexicons=lexicons or (),
    )
    if device in ("cuda", "mps") and not scheduler and not gpu_count(device):
        raise ZhtkError(f"no {device} device is available. Use --device auto")
    source = rows_in.reader(Needs(labels=True))
    _check_files([valid, test], output, reports or [], save_best)
    with progress_display():
        data = gather(source, label_field_was_given=bool(rows_in.label_field))
        valid_rows = rows_in.rows_to_score(valid, data.columns) if valid else None
        test_rows = rows_in.rows_to_score(test, data.columns) if test else None
        grid_options = GridOptions(
            folds=folds or GridOptions.folds,
            seeds=seeds,
            seed=seed,
            valid=valid_rows,
            test=test_rows,
            device=device,
            jobs=jobs or usable_cores(),
            scheduler=scheduler,
            fresh=fresh,
        )
        experiment = Grid(design, data, grid_options)
        rows = _execute(experiment, rows_in, output)
        best = next((cell for cell, row in zip(experiment.cells, rows, strict=True) if row.get("best")), None)
        for path in reports or ():
            write_report(rows, path, format=None, lang=lang)
        if best and save_best:
            train_cell(design, best, data, grid_options).save(save_best)
    write_report(rows, path=None, format="json" if as_json else None, lang=lang)
    if best is None:
        raise ZhtkError(f"every cell failed. The first: {rows[0]['error']}")
    if not wants_table(as_json):
        _print_advice(rows, lang)
    if save_best:
        note(f"saved the best cell, trained on all rows, as {save_best}")


def _check_files(inputs: list[str | None], output: str | None, reports: list[str], model: str | None) -> None:
    """Check the input and output paths now, so that a bad path is reported before the slow work starts."""
    for path in filter(None, inputs):
        protect_input(path)
    for path in filter(None, [output, *reports]):
        check_writable(path)
    for path in reports:
        format_of_report(path)
    if model:
        check_destination(model)


def _execute(experiment: Grid, rows_in: Input, output: str | None) -> list[ResultRow]:
    """Run the grid and return its result rows. The file `output`, if given, is rewritten as each cell finishes."""
    results = Results(experiment)
    input_words = rows_in.as_words()
    data_name = ", ".join(os.path.basename(os.path.normpath(path)) for path in rows_in.data_files or ["stdin"])

    def write(rows: dict[int, ResultRow]) -> list[ResultRow]:
        completed = [
            row | {"data": data_name, "command": experiment.cells[index].pipe(input_words, bool(row["steps"]))}
            for index, row in rows.items()
        ]
        if output and completed:
            write_report(completed, output, "json")
        return completed

    try:
        experiment.execute(lambda: write(results.finished_rows()) if output else None)
    except SignalInterrupt:
        note("the finished runs are kept, and the same command resumes from them")
        raise
    return write(results.rows_with_tests())


def _print_advice(rows: list[ResultRow], lang: str | None) -> None:
    """Print the recommendation as notes, because the JSON output does not include the recommendation."""
    for advice in Comparison(rows, translator(lang)).advice():
        note(advice.sentence + (f"\n  {advice.command}" if advice.command else ""))
    if failed := sum("error" in row for row in rows):
        note(f"{failed} of {len(rows)} cells failed; their rows give the cause")
