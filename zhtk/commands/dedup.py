from typing import Any

from zhtk.commands.base import INPUT, OUTPUT, Arguments, Command, reader, writer
from zhtk.errors import excerpt, listing, plural
from zhtk.explore.dedup import deduplicate
from zhtk.io.batch import chosen
from zhtk.labels import LabelSet, label_sets, one_spelling, shown
from zhtk.notes import note
from zhtk.options import Option
from zhtk.rows import working_texts

_CONFLICTS_SHOWN = 10
_OUTCOMES = {
    "keep": "one row of each label is kept. See --conflicts",
    "first": "the first label is kept",
    "majority": "the commonest label is kept",
    "drop": "they are dropped",
}


def _run(arguments: Arguments) -> None:
    source = reader(arguments, needs_labels=True)
    sink = writer(arguments)
    batches = list(source)
    records = [record for batch in batches for record in batch.records]
    texts = working_texts(records)
    keys: list[Any] = texts
    if arguments["normalised"]:
        from zhtk.hashing import fingerprints
        from zhtk.text.normalised import equal_texts

        keys = equal_texts(texts, fingerprints(texts)).tolist()
    # Rows with no text left are not copies of each other.
    keys = [key if text.strip() else (row,) for row, (key, text) in enumerate(zip(keys, texts, strict=True))]
    labels = one_spelling(label_sets([record.get("label") for record in records]))
    stays, conflicts = deduplicate(keys, labels, arguments["conflicts"])
    sink.write(map(sink.pack, chosen(batches, stays)))
    note(f"removed {stays.count(False):,} of {plural(len(stays), 'row')}")
    if conflicts:
        examples = [_describe(rows, texts) for rows in conflicts[:_CONFLICTS_SHOWN]]
        rest = f"\n  and {len(conflicts) - len(examples):,} more" if len(conflicts) > len(examples) else ""
        outcome = _OUTCOMES[arguments["conflicts"]]
        note(f"{plural(len(conflicts), 'text')} with conflicting labels; {outcome}{''.join(examples)}{rest}")


def _describe(rows: dict[LabelSet, int], texts: list[str]) -> str:
    labels = listing(f"{shown(label)} (row {row + 1})" for label, row in rows.items())
    return f"\n  {excerpt(texts[min(rows.values())])!r}: {labels}"


COMMAND = Command(
    _run,
    """Keep the first of each set of rows with the same text (or tokens), and report those whose labels conflict.
    Rows with no text all stay.""",
    "zhtk dedup --normalised --conflicts majority q.jsonl -o clean.jsonl",
    (
        Option("normalised", "ignore punctuation, white space, width and letter case", bool, False),
        Option("conflicts", "which labels of one text stay", str, "keep", tuple(_OUTCOMES)),
        *OUTPUT,
        *INPUT,
    ),
    writes_records=True,
)
