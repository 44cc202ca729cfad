import random
import sys
from collections.abc import Iterator
from heapq import nsmallest
from itertools import islice
from typing import Annotated

from typer import Option

from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import Input, Seed
from zhtk.core.errors import DataError
from zhtk.core.labels import folded_set
from zhtk.core.rows import Record
from zhtk.report import records, terminal
from zhtk.runtime.notes import note


@command(
    "zhtk run 'seg | stop --lexicon tax' q.jsonl | zhtk show --sample\n"
    "zhtk predict -m linear.zhtk test.jsonl | zhtk show --wrong -n 50"
)
def show(
    *,
    rows: Annotated[int, Option("--rows", "-n", metavar="N", min=0, help="how many rows; 0 for all")] = 20,
    sample: Annotated[bool, Option("--sample", help="pick the rows at random, not from the start")] = False,
    labels: Annotated[
        list[str] | None, Option("--label", metavar="LABEL", help="only rows with this label; repeats")
    ] = None,
    wrong: Annotated[bool, Option("--wrong", help="only rows whose pred is not their label")] = False,
    seed: Seed = 0,
    rows_in: Input,
) -> None:
    """Print rows for people, with a bar between tokens and what the steps removed struck out."""
    count, matching = min(rows or sys.maxsize, sys.maxsize), _matching(rows_in, folded_set(labels), wrong)
    if sample:
        draw = random.Random(seed).random
        picked = sorted(nsmallest(count, matching, key=lambda _: draw()), key=lambda pair: pair[0])
    else:
        picked = list(islice(matching, count))
    if picked:
        terminal.show(records.rows(picked, is_styled=sys.stdout.isatty()))
    else:
        note("no rows to show")


def _matching(rows_in: Input, wanted: set[str] | None, only_wrong: bool) -> Iterator[tuple[int, Record]]:
    for number, record in enumerate((record for batch in rows_in.reader() for record in batch.records), 1):
        label = folded_set(record.get("label"))
        if only_wrong and "pred" not in record:
            raise DataError(f"row {number} has no 'pred'. --wrong comes after zhtk predict")
        is_wrong = label is not None and label != folded_set(record.get("pred"))
        if (is_wrong or not only_wrong) and (not wanted or not wanted.isdisjoint(label or ())):
            yield number, record
