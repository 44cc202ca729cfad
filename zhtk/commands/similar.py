"""Defines `zhtk similar`, which finds the rows that are most similar to a text."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from typer import Option

from zhtk.analysis.similar import similarities
from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import AsJson, Input, Output
from zhtk.commands.shared.printing import progress_display, wants_table
from zhtk.core.errors import DataError, UsageError
from zhtk.core.rows import Record
from zhtk.features.word_vectors.sources import DEFAULT_VECTORS
from zhtk.io.records import rename_fields_to_orig
from zhtk.io.reviews.guard import check_not_the_source
from zhtk.runtime.notes import note


@command("zhtk similar --text '发票丢了怎么办' 工单.xlsx\nzhtk similar --by wordvec --text 退钱 q.jsonl | jq -r .label")
def similar(
    *,
    texts: Annotated[
        list[str] | None, Option("--text", metavar="TEXT", help="the text to look for; can be repeated")
    ] = None,
    top: Annotated[int, Option(metavar="N", min=1, help="how many rows to write for each --text")] = 10,
    by: Annotated[
        Literal["ngrams", "wordvec", "vector"] | None,
        Option(
            help=(
                "what to compare: shared characters (ngrams), word meanings (wordvec), or the rows' `vector`, "
                "which is the default if they have one"
            )
        ),
    ] = None,
    vectors: Annotated[
        str | None,
        Option(metavar="NAME", help="other word vectors for --by wordvec: a Hugging Face name, a folder or a file"),
    ] = None,
    as_json: AsJson = False,
    output: Output,
    rows_in: Input,
) -> None:
    """Write the rows that are most similar to a text, the most similar first. Each row gets `similarity`, its cosine
    similarity to the text.
    """
    if not texts:
        raise UsageError("give the text to look for with --text")
    source = rows_in.reader()
    sink = output.writer(is_rewrite=False)
    with progress_display():
        batches = list(source)
        records = [record for batch in batches for record in batch.records]
        if not records:
            raise DataError("the input is empty: there are no rows")
        cosines = similarities(records, texts, by or _default_method(records[0], vectors), vectors or DEFAULT_VECTORS)
    rename_fields_to_orig(records, ["similarity", "query"] if len(texts) > 1 else ["similarity"])
    matches = [
        records[row] | {"similarity": round(float(column[row]), 4)} | ({"query": text} if len(texts) > 1 else {})
        for text, column in zip(texts, cosines.T, strict=True)
        for row in np.argsort(-column, kind="stable")[:top].tolist()
        if column[row] > 0
    ]
    if not matches:
        note("no row has anything in common with that text")
    elif wants_table(as_json) and not (output.output or output.to):
        from zhtk.report import records as tables
        from zhtk.report import terminal

        terminal.show(tables.row_table(list(enumerate(matches, 1)), is_styled=True))
        return
    if sink.path and source.reads_pipe:
        check_not_the_source(sink.path, matches, "similarity")
    sink.write([sink.pack(replace(batches[0], records=matches, lines=range(len(matches)), sheet=None))])


def _default_method(first_record: Record, word_vectors: str | None) -> str:
    """Return what to compare when --by is not given."""
    if word_vectors:
        return "wordvec"
    return "vector" if "vector" in first_record else "ngrams"
