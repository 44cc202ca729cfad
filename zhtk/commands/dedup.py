from typing import Annotated, Literal

from typer import Option

from zhtk.analysis.dedup import deduplicate, keys_of
from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import Input, Output
from zhtk.core.errors import excerpt, listing, plural
from zhtk.core.labels import LabelSet, label_sets, shown
from zhtk.core.rows import working_texts
from zhtk.io.batch import ReadOptions, chosen
from zhtk.io.spellings import one_spelling
from zhtk.runtime.notes import note

_CONFLICTS_SHOWN = 10
_OUTCOMES = {
    "keep": "one row of each label is kept. See --conflicts",
    "first": "the first label is kept",
    "majority": "the commonest label is kept",
    "drop": "they are dropped",
}


@command("zhtk dedup --normalised --conflicts majority q.jsonl -o clean.jsonl")
def dedup(
    *,
    normalised: Annotated[
        bool, Option("--normalised", help="ignore punctuation, white space, width and letter case")
    ] = False,
    conflicts: Annotated[
        Literal["keep", "first", "majority", "drop"], Option(help="which labels of one text stay")
    ] = "keep",
    output: Output,
    rows_in: Input,
) -> None:
    """Keep the first of each set of rows with the same text (or tokens), and report those whose labels conflict.
    Rows with no text all stay."""
    source, sink = rows_in.reader(ReadOptions(needs_labels=True)), output.writer()
    batches = list(source)
    records = [record for batch in batches for record in batch.records]
    texts, labels = working_texts(records), one_spelling(label_sets([record.get("label") for record in records]))
    stays, conflicting = deduplicate(keys_of(texts, normalised), labels, conflicts)
    sink.write(map(sink.pack, chosen(batches, stays)))
    note(f"removed {stays.count(False):,} of {plural(len(stays), 'row')}")
    if conflicting:
        examples = [_describe(rows, texts) for rows in conflicting[:_CONFLICTS_SHOWN]]
        count = plural(len(conflicting), "text")
        rest = f"\n  and {len(conflicting) - len(examples):,} more" if len(conflicting) > len(examples) else ""
        note(f"{count} with conflicting labels; {_OUTCOMES[conflicts]}{''.join(examples)}{rest}")


def _describe(rows: dict[LabelSet, int], texts: list[str]) -> str:
    labels = listing(f"{shown(label)} (row {row + 1})" for label, row in rows.items())
    return f"\n  {excerpt(texts[min(rows.values())])!r}: {labels}"
