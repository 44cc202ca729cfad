"""Defines `zhtk dedup`, which removes repeated rows."""

from functools import partial
from typing import Annotated, Literal

from typer import Option

from zhtk.analysis.dedup import MatchMode, deduplicate, duplicate_keys, hash_batch, texts_at, with_merged_labels
from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import Input, Jobs, Output
from zhtk.commands.shared.printing import progress_display
from zhtk.core.errors import excerpt, join_names, plural
from zhtk.core.labels import LabelSet, format_label
from zhtk.io.batch import Batch, Needs, select_rows
from zhtk.io.files.spool import temporary_spool
from zhtk.runtime.notes import note

_DEFAULT_SIMILARITY = 0.8  # for --near
_CONFLICTS_SHOWN = 10  # how many conflicts the note lists
# What the note says was done, for each choice of --conflicts.
_CONFLICT_NOTES = {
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
    near: Annotated[
        bool,
        Option("--near", help="also remove rows that differ by only one character, or by a small part of the text"),
    ] = False,
    similarity: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            min=0.6,
            max=1,
            help=f"min share of character pairs in common, for --near (default: {_DEFAULT_SIMILARITY})",
        ),
    ] = None,
    conflicts: Annotated[
        Literal["keep", "first", "majority", "merge", "drop"],
        Option(
            help=(
                "what to do when a text has different labels: keep one row for each label, keep the first label, "
                "keep the majority label, merge the labels into a list, or drop the rows"
            )
        ),
    ] = "keep",
    output: Output,
    jobs: Jobs = None,
    rows_in: Input,
) -> None:
    """Remove repeated rows, and keep the first of each. Rows are repeats if they have the same text, or the same
    tokens. Rows with no text are all kept.

    If the same text has different labels, that is reported as a conflict. --conflicts says what to do with those rows.
    """
    source = rows_in.reader(Needs(labels=True))
    sink = output.writer()
    match_mode: MatchMode = "exact"
    if near or similarity:
        match_mode = "near"
    elif normalised:
        match_mode = "normalised"
    with temporary_spool(Batch) as batches:
        all_keys = []
        with progress_display():
            for pickled, batch_keys in source.map(partial(hash_batch, match_mode), jobs):
                batches.add(pickled)
                all_keys.append(batch_keys)
            all_keys = all_keys or [hash_batch(match_mode, Batch("", [], []))[1]]
            is_kept, conflicting = deduplicate(
                duplicate_keys(all_keys, batches, match_mode, similarity or _DEFAULT_SIMILARITY), all_keys, conflicts
            )
        output_batches = with_merged_labels(batches, conflicting) if conflicts == "merge" else batches
        sink.write(map(sink.pack, select_rows(output_batches, is_kept.tolist())))
        shown_rows = conflicting[:_CONFLICTS_SHOWN]
        texts = texts_at(batches, [min(rows.values()) for rows in shown_rows])
    note(f"removed {len(is_kept) - is_kept.sum():,} of {plural(len(is_kept), 'row')}")
    if conflicting:
        examples = "".join(map(_conflict_line, shown_rows, texts))
        rest = f"\n  and {len(conflicting) - len(texts):,} more" if len(conflicting) > len(texts) else ""
        note(
            f"{plural(len(conflicting), 'text')} with conflicting labels; {_CONFLICT_NOTES[conflicts]}{examples}{rest}"
        )


def _conflict_line(rows: dict[LabelSet, int], text: str) -> str:
    """Return a line that shows a text and its conflicting labels. `rows` maps each label to its first row."""
    labels = join_names(f"{format_label(label)} (row {row + 1})" for label, row in rows.items())
    return f"\n  {excerpt(text)!r}: {labels}"
