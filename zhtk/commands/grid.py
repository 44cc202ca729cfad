import shlex
import sys
from dataclasses import replace

from zhtk.commands.base import DEVICE, INPUT, JSON, SCHEDULER, SEED, Arguments, Command, jobs, reader, showing_progress
from zhtk.commands.report import format_of_report, write_report
from zhtk.commands.train import scoring_rows
from zhtk.errors import UsageError, ZhtkError
from zhtk.experiment.cells import PRESETS, Cell, Design
from zhtk.experiment.dataset import gather
from zhtk.experiment.grid import Grid, Setup, train_cell
from zhtk.experiment.results import Results
from zhtk.features.neural.devices import gpu_count
from zhtk.interrupts import Signalled
from zhtk.io.atomic import check_writable
from zhtk.io.protection import protect
from zhtk.models import KINDS
from zhtk.models.file import check_destination
from zhtk.notes import note
from zhtk.options import Option, parse_settings
from zhtk.report.comparison import Comparison
from zhtk.rows import Record
from zhtk.steps.base import lexicon_option


def _pipe(cell: Cell, has_steps: bool, arguments: Arguments) -> str:
    """The shell pipe that trains a cell."""
    train = ["train", "--model", cell.kind, *(f"--set={name}={value}" for name, value in cell.settings.items())]
    stages = [*cell.typed, shlex.join(train + ["--steps", ""] * (not has_steps))]
    reading = [
        f"--{option.name}={arguments[option.key]}" for option in INPUT if arguments[option.key] != option.default
    ]
    stages[0] = f"{stages[0]} {shlex.join(arguments['files'] + reading)}".strip()
    return " | ".join(f"zhtk {stage}" for stage in stages)


def _run(arguments: Arguments) -> None:
    output, reports, best_path = arguments["output"], arguments["report"], arguments["save_best"]
    if arguments["valid"] and arguments["folds"]:
        raise UsageError("give --valid or --folds, not both")
    settings = parse_settings(arguments["set"])
    design = Design(
        arguments["vary"], arguments["steps"], arguments["model"], settings, arguments["preset"], arguments["lexicon"]
    )
    if arguments["device"] in ("cuda", "mps") and not arguments["scheduler"] and not gpu_count(arguments["device"]):
        raise ZhtkError(f"no {arguments['device']} device is available. Use --device auto")
    source = reader(arguments, needs_labels=True)
    for path in filter(None, [arguments["valid"], arguments["test"]]):
        protect(path)
    if best_path:
        check_destination(best_path)
    for path in filter(None, [output, *reports]):
        check_writable(path)
    list(map(format_of_report, reports))

    def finish(grid: Grid, rows: dict[int, Record]) -> list[Record]:
        listed = [row | {"command": _pipe(grid.cells[at], bool(row["steps"]), arguments)} for at, row in rows.items()]
        if output and listed:
            write_report(listed, output, "json")
        return listed

    with showing_progress():
        data = gather(source, trusts_labels=bool(arguments["label_field"]))
        valid, test = (scoring_rows(arguments, arguments[key], data.columns) for key in ("valid", "test"))
        setup = Setup(arguments["folds"] or Setup.folds, arguments["seeds"], arguments["seed"], valid, test)
        setup = replace(
            setup, jobs=jobs(arguments), **{key: arguments[key] for key in ("device", "scheduler", "fresh")}
        )
        grid = Grid(design, data, setup)
        results = Results(grid)
        try:
            grid.execute(lambda: finish(grid, results.finished()) if output else None)
        except Signalled:
            note("the finished runs are kept, and the same command resumes from them")
            raise
        judged = results.judged()
        rows = finish(grid, judged)
        best = next((grid.cells[at] for at, row in judged.items() if row.get("best")), None)
        for path in reports:
            write_report(rows, path, None)
        if best and best_path:
            train_cell(design, best, data, setup).save(best_path)
    write_report(rows, None, "json" if arguments["json"] else None)
    if arguments["json"] or not sys.stdout.isatty():
        for advice in Comparison(rows).advice():
            note(advice.sentence + (f"\n  {advice.command}" if advice.command else ""))
        if grid.errors and best:
            note(f"{len(grid.errors)} of {len(rows)} cells failed; their rows give the cause")
    if best is None:
        raise ZhtkError(f"every cell failed. The first: {rows[0]['error']}")
    if best_path:
        note(f"saved the best cell, trained on all rows, as {best_path}")


COMMAND = Command(
    _run,
    """Try every recipe against every kind on shared folds, and test which differences are real. With no options it
    varies seg, stop and desym for linear, svm and nb. After an interruption, the same command resumes.""",
    "zhtk grid q.jsonl --vary seg --vary 'stop --lexicon tax' --vary desym --model lr,svm,nb --report grid.html\n"
    "zhtk grid q.jsonl --steps seg --model lr --set lr.C=1,10 --save-best best.zhtk",
    (
        Option("vary", "a step to try with and without, in every combination; repeats", metavar="STEP", repeat=True),
        Option("steps", "a recipe to try, or to start from with --vary; repeats", metavar="RECIPE", repeat=True),
        Option("preset", "the recipes of Zhang et al. or Fearn et al.", choices=PRESETS),
        lexicon_option("for the stop step of a preset or the default grid"),
        Option("model", f"kinds, separated by commas: {', '.join(KINDS)}", metavar="KIND", short="m", repeat=True),
        Option("set", "values to try, as in lr.C=1,10; repeats", metavar="KEY=VALUE", repeat=True),
        Option("folds", f"number of folds (default: {Setup.folds})", int, least=2, most=100),
        Option("seeds", "fits on each fold: 3 for kinds that depend on chance, else 1", int, least=1, most=100),
        Option("valid", "choose on this file, in place of folds", metavar="FILE"),
        Option("test", "also report on this file, which never decides anything", metavar="FILE"),
        Option("report", "write a report: .html, .md, .tex or .csv; repeats", metavar="FILE", repeat=True),
        Option("save-best", "train the best cell on all rows and save it here", metavar="FILE"),
        Option("output", "write the result rows here, each as it finishes", metavar="FILE", short="o"),
        Option("fresh", "run everything again, even what was finished before", bool, False),
        Option("jobs", "runs side by side; by default one a core", int, short="j", least=1, most=256),
        SCHEDULER,
        DEVICE,
        SEED,
        JSON,
        *INPUT,
    ),
)
