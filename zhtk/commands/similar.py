from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from typer import Option

from zhtk.analysis.similar import similarities
from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import AsJson, Input, Output
from zhtk.commands.shared.printing import showing_progress, wants_table
from zhtk.core.errors import DataError, UsageError
from zhtk.features.word_vectors.sources import DEFAULT_VECTORS
from zhtk.io.records import set_aside
from zhtk.io.reviews.guard import check_not_the_source
from zhtk.runtime.notes import note


@command("zhtk similar --text '发票丢了怎么办' 工单.xlsx\nzhtk similar --by wordvec --text 退钱 q.jsonl | jq -r .label")
def similar(
    *,
    texts: Annotated[list[str] | None, Option("--text", metavar="TEXT", help="what to look for; repeats")] = None,
    top: Annotated[int, Option(metavar="N", min=1, help="how many rows, for each text")] = 10,
    by: Annotated[
        Literal["ngrams", "wordvec", "vector"] | None,
        Option(help="shared characters, word meanings, or the rows' `vector`, which is the default if they have one"),
    ] = None,
    vectors: Annotated[
        str | None, Option(metavar="NAME", help="other word vectors: a hub name, a folder or a file")
    ] = None,
    as_json: AsJson = False,
    output: Output,
    rows_in: Input,
) -> None:
    """Write the rows nearest to a text, the nearest first, each with its `similarity`, a cosine."""
    if not texts:
        raise UsageError("give the text to look for with --text")
    source, sink = rows_in.reader(), output.writer(is_rewrite=False)
    with showing_progress():
        batches = list(source)
        if not (records := [record for batch in batches for record in batch.records]):
            raise DataError("the input is empty: there are no rows")
        usual = "wordvec" if vectors else "vector" if "vector" in records[0] else "ngrams"
        cosines = similarities(records, texts, by or usual, vectors or DEFAULT_VECTORS)
    set_aside(records, ["similarity", *["query"] * (len(texts) > 1)])
    found = [
        records[row] | {"similarity": round(float(column[row]), 4)} | ({"query": text} if len(texts) > 1 else {})
        for text, column in zip(texts, cosines.T, strict=True)
        for row in np.argsort(-column, kind="stable")[:top].tolist()
        if column[row] > 0
    ]
    if not found:
        note("no row has anything in common with that text")
    elif wants_table(as_json) and not (output.output or output.to):
        from zhtk.report import records as tables
        from zhtk.report import terminal

        terminal.show(tables.rows(list(enumerate(found, 1)), is_styled=True))
        return
    if sink.path and source.reads_pipe:
        check_not_the_source(sink.path, found, "similarity")
    sink.write([sink.pack(replace(batches[0], records=found, lines=range(len(found)), sheet=None))])
