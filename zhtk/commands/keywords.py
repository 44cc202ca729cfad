"""Defines `zhtk keywords`, which adds the most important words of each text."""

from functools import partial
from typing import Annotated, Literal

from typer import Option

from zhtk.analysis.keywords import add_keywords
from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import Input, Jobs, Output
from zhtk.commands.shared.streaming import stream
from zhtk.io.batch import Needs


@command("zhtk seg --lexicon tax q.jsonl | zhtk stop --lexicon tax | zhtk keywords --top 3 | jq -c .keywords")
def keywords(
    *,
    method: Annotated[
        Literal["tfidf", "textrank"],
        Option(help="how to rank the words; tfidf uses jieba's IDF table, and textrank suits long texts"),
    ] = "tfidf",
    top: Annotated[int, Option(metavar="N", min=1, help="max number of keywords for each text")] = 5,
    output: Output,
    jobs: Jobs = None,
    rows_in: Input,
) -> None:
    """Add `keywords` to each row: the most important words of its text, the most important first.

    Rows that have no tokens are first split into words, as by 'zhtk seg'.
    """
    source = rows_in.reader(Needs(answers_at_once=not output.output))
    stream(source, partial(add_keywords, method=method, count=top), output.writer(only_adds_fields=True), jobs)
