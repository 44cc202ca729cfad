from functools import partial
from typing import Annotated, Literal

from typer import Option

from zhtk.analysis.dedup import Likeness, deduplicate, digest, keys_of, texts_at, with_merged_labels
from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import Input, Jobs, Output
from zhtk.commands.shared.printing import showing_progress
from zhtk.core.errors import excerpt, listing, plural
from zhtk.core.labels import LabelSet, shown
from zhtk.io.batch import Batch, Needs, chosen
from zhtk.io.files.spool import spooling
from zhtk.runtime.notes import note

_NEAR = 0.8
_CONFLICTS_SHOWN = 10
_OUTCOMES = {
    "keep": "one row of each label is kept. See --conflicts",
    "first": "the first label is kept",
    "majority": "the commonest label is kept",
    "merge": "each text's labels are merged into a list",
    "drop": "they are dropped",
}


@command("zhtk dedup --normalised --conflicts majority q.jsonl -o clean.jsonl")
def dedup(
    *,
    normalised: Annotated[
        bool, Option("--normalised", help="ignore punctuation, white space, width and letter case")
    ] = False,
    near: Annotated[bool, Option("--near", help="also rows that differ in a character, or a small part")] = False,
    similarity: Annotated[
        float | None,
        Option(metavar="SHARE", min=0.6, max=1, help=f"for --near: least share of character pairs (default: {_NEAR})"),
    ] = None,
    conflicts: Annotated[
        Literal["keep", "first", "majority", "merge", "drop"],
        Option(help="which labels of one text stay; merge puts them all in one list"),
    ] = "keep",
    output: Output,
    jobs: Jobs = None,
    rows_in: Input,
) -> None:
    """Keep the first of each set of rows with the same text (or tokens), and report those whose labels conflict.
    Rows with no text all stay."""
    source, sink = rows_in.reader(Needs(labels=True)), output.writer()
    likeness: Likeness = "near" if near or similarity else "normalised" if normalised else "exact"
    with spooling(Batch) as batches:
        digests = []
        with showing_progress():
            for pickled, found in source.map(partial(digest, likeness), jobs):
                batches.add(pickled)
                digests.append(found)
            digests = digests or [digest(likeness, Batch("", [], []))[1]]
            stays, conflicting = deduplicate(
                keys_of(digests, batches, likeness, similarity or _NEAR), digests, conflicts
            )
        labelled = with_merged_labels(batches, conflicting) if conflicts == "merge" else batches
        sink.write(map(sink.pack, chosen(labelled, stays.tolist())))
        shown_rows = conflicting[:_CONFLICTS_SHOWN]
        texts = texts_at(batches, [min(rows.values()) for rows in shown_rows])
    note(f"removed {len(stays) - stays.sum():,} of {plural(len(stays), 'row')}")
    if conflicting:
        examples = "".join(map(_describe, shown_rows, texts))
        rest = f"\n  and {len(conflicting) - len(texts):,} more" if len(conflicting) > len(texts) else ""
        note(f"{plural(len(conflicting), 'text')} with conflicting labels; {_OUTCOMES[conflicts]}{examples}{rest}")


def _describe(rows: dict[LabelSet, int], text: str) -> str:
    labels = listing(f"{shown(label)} (row {row + 1})" for label, row in rows.items())
    return f"\n  {excerpt(text)!r}: {labels}"
