import random
import sys
from collections.abc import Iterator
from heapq import nsmallest
from itertools import islice

from zhtk.commands.base import INPUT, SEED, Arguments, Command, reader
from zhtk.errors import DataError
from zhtk.labels import folded_set
from zhtk.notes import note
from zhtk.options import Option
from zhtk.report.records import rows
from zhtk.report.terminal import show
from zhtk.rows import Record


def _matching(arguments: Arguments) -> Iterator[tuple[int, Record]]:
    wanted = folded_set(arguments["label"])
    records = (record for batch in reader(arguments) for record in batch.records)
    for number, record in enumerate(records, 1):
        label = folded_set(record.get("label"))
        if arguments["wrong"] and "pred" not in record:
            raise DataError(f"row {number} has no 'pred'. --wrong comes after zhtk predict")
        is_wrong = label is not None and label != folded_set(record.get("pred"))
        if (is_wrong or not arguments["wrong"]) and (not wanted or not wanted.isdisjoint(label or ())):
            yield number, record


def _run(arguments: Arguments) -> None:
    count = arguments["rows"] or sys.maxsize
    matching = _matching(arguments)
    if arguments["sample"]:
        draw = random.Random(arguments["seed"]).random
        chosen = sorted(nsmallest(count, matching, key=lambda _: draw()), key=lambda pair: pair[0])
    else:
        chosen = list(islice(matching, count))
    if chosen:
        show(rows(chosen, is_styled=sys.stdout.isatty()))
    else:
        note("no rows to show")


COMMAND = Command(
    _run,
    "Print rows for people, with a bar between tokens and what the steps removed struck out.",
    "zhtk run 'seg | stop --lexicon tax' q.jsonl | zhtk show --sample\n"
    "zhtk predict -m linear.zhtk test.jsonl | zhtk show --wrong -n 50",
    (
        Option("rows", "how many rows; 0 for all", int, 20, short="n", most=sys.maxsize),
        Option("sample", "pick the rows at random, not from the start", bool, False),
        Option("label", "only rows with this label; repeats", metavar="LABEL", repeat=True),
        Option("wrong", "only rows whose pred is not their label", bool, False),
        SEED,
        *INPUT,
    ),
)
