import os
from typing import Annotated

from typer import Option

from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import AsJson, Device, Input, Lang, Seed
from zhtk.commands.shared.printing import showing_progress, wants_table
from zhtk.core.errors import UsageError, ZhtkError
from zhtk.core.options import parse_settings
from zhtk.grid.cells import Design
from zhtk.grid.presets import Preset
from zhtk.grid.results import Results
from zhtk.grid.rows import ResultRow
from zhtk.grid.runner import Grid, Setup, train_cell
from zhtk.io.batch import Needs
from zhtk.io.files.atomic import check_writable
from zhtk.io.files.input_guard import protect
from zhtk.io.model_file.archive import check_destination
from zhtk.report.comparison import Comparison
from zhtk.report.language import translator
from zhtk.report.writing import format_of_report, write_report
from zhtk.runtime.devices import gpu_count
from zhtk.runtime.interrupts import Signalled
from zhtk.runtime.notes import note
from zhtk.runtime.parallel import cores
from zhtk.training.gathering import gather


@command(
    "zhtk grid q.jsonl --vary seg --vary 'stop --lexicon tax' --vary desym --model lr,svm,nb --report grid.html\n"
    "zhtk grid q.jsonl --steps seg --model lr --set lr.C=1,10 --save-best best.zhtk"
)
def grid(
    *,
    vary: Annotated[
        list[str] | None, Option(metavar="STEP", help="a step to try with and without, in every combination; repeats")
    ] = None,
    steps: Annotated[
        list[str] | None, Option(metavar="RECIPE", help="a recipe to try, or to start from with --vary; repeats")
    ] = None,
    preset: Annotated[Preset | None, Option(help="the experiment of Zhang et al. or Fearn et al.")] = None,
    lexicons: Annotated[
        list[str] | None,
        Option(
            "--lexicon",
            metavar="LEXICON",
            help="for the stop step of a preset or the default grid: a built-in name or a file; repeats",
        ),
    ] = None,
    kinds: Annotated[
        list[str] | None, Option("--model", "-m", metavar="KIND", help="kinds, separated by commas: see 'zhtk models'")
    ] = None,
    values: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="values to try, as in lr.C=1,10; repeats")
    ] = None,
    folds: Annotated[
        int | None, Option(metavar="N", min=2, max=100, help=f"number of folds (default: {Setup.folds})")
    ] = None,
    seeds: Annotated[
        int | None, Option(metavar="N", min=1, max=100, help="fits on each fold: 3 for stochastic kinds, else 1")
    ] = None,
    valid: Annotated[str | None, Option(metavar="FILE", help="choose on this file, in place of folds")] = None,
    test: Annotated[
        str | None, Option(metavar="FILE", help="also report on this file, which never decides anything")
    ] = None,
    reports: Annotated[
        list[str] | None,
        Option("--report", metavar="FILE", help="write a report: .html, .md, .tex, .csv, .svg, .pdf, .png; repeats"),
    ] = None,
    save_best: Annotated[
        str | None, Option(metavar="FILE", help="train the best cell on all rows and save it here")
    ] = None,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="write the result rows here, each as it finishes")
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="run everything again, even what was finished before")] = False,
    jobs: Annotated[
        int | None, Option("--jobs", "-j", metavar="N", min=1, max=256, help="runs side by side; by default one a core")
    ] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="run on this Dask cluster")] = None,
    device: Device = "auto",
    seed: Seed = 0,
    lang: Lang = None,
    as_json: AsJson = False,
    rows_in: Input,
) -> None:
    """Try every recipe against every kind on shared folds, and test which differences are real. With no options it
    varies seg, stop and desym for linear, svm and nb. After an interruption, the same command resumes."""
    if valid and folds:
        raise UsageError("give --valid or --folds, not both")
    design = Design(vary or (), steps or (), kinds or (), parse_settings(values or ()), preset, lexicons or ())
    if device in ("cuda", "mps") and not scheduler and not gpu_count(device):
        raise ZhtkError(f"no {device} device is available. Use --device auto")
    source = rows_in.reader(Needs(labels=True))
    _check_files([valid, test], output, reports or [], save_best)
    with showing_progress():
        data = gather(source, trusts_labels=bool(rows_in.label_field))
        valid_rows, test_rows = (rows_in.rows_to_score(path, data.columns) if path else None for path in (valid, test))
        setup = Setup(
            folds or Setup.folds, seeds, seed, valid_rows, test_rows, device, jobs or cores(), scheduler, fresh
        )
        planned = Grid(design, data, setup)
        rows = _execute(planned, rows_in, output)
        best = next((cell for cell, row in zip(planned.cells, rows, strict=True) if row.get("best")), None)
        for path in reports or ():
            write_report(rows, path, None, lang)
        if best and save_best:
            train_cell(design, best, data, setup).save(save_best)
    write_report(rows, None, "json" if as_json else None, lang)
    if best is None:
        raise ZhtkError(f"every cell failed. The first: {rows[0]['error']}")
    if not wants_table(as_json):
        _advise(rows, lang)
    if save_best:
        note(f"saved the best cell, trained on all rows, as {save_best}")


def _check_files(inputs: list[str | None], output: str | None, reports: list[str], model: str | None) -> None:
    """Fail before the long run, not after it."""
    for path in filter(None, inputs):
        protect(path)
    for path in filter(None, [output, *reports]):
        check_writable(path)
    for path in reports:
        format_of_report(path)
    if model:
        check_destination(model)


def _execute(planned: Grid, rows_in: Input, output: str | None) -> list[ResultRow]:
    results, input_words = Results(planned), rows_in.as_words()
    data = ", ".join(os.path.basename(os.path.normpath(path)) for path in rows_in.files or ["stdin"])

    def write(rows: dict[int, ResultRow]) -> list[ResultRow]:
        listed = [
            row | {"data": data, "command": planned.cells[at].pipe(input_words, bool(row["steps"]))}
            for at, row in rows.items()
        ]
        if output and listed:
            write_report(listed, output, "json")
        return listed

    try:
        planned.execute(lambda: write(results.finished()) if output else None)
    except Signalled:
        note("the finished runs are kept, and the same command resumes from them")
        raise
    return write(results.judged())


def _advise(rows: list[ResultRow], lang: str | None) -> None:
    """What the table on a terminal would say."""
    for advice in Comparison(rows, translator(lang)).advice():
        note(advice.sentence + (f"\n  {advice.command}" if advice.command else ""))
    if failed := sum("error" in row for row in rows):
        note(f"{failed} of {len(rows)} cells failed; their rows give the cause")
