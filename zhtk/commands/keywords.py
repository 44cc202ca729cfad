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
        Literal["tfidf", "textrank"], Option(help="tfidf uses jieba's table; textrank suits long texts")
    ] = "tfidf",
    top: Annotated[int, Option(metavar="N", min=1, help="most words for each text")] = 5,
    output: Output,
    jobs: Jobs = None,
    rows_in: Input,
) -> None:
    """Add `keywords`: each text's top words, the strongest first. Rows without tokens are cut as seg would."""
    source = rows_in.reader(Needs(answers_at_once=not output.output))
    stream(source, partial(add_keywords, method=method, count=top), output.writer(only_adds_fields=True), jobs)
