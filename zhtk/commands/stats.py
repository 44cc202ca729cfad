from functools import partial

from zhtk.commands.base import INPUT, JOBS, JSON, Arguments, Command, jobs, reader, report
from zhtk.explore.corpus import Corpus, digest_batch
from zhtk.explore.stats import describe
from zhtk.options import Option
from zhtk.text.segmenter import Segmenter


def read_corpus(arguments: Arguments, segmenter: Segmenter) -> Corpus:
    source = reader(arguments, needs_labels=True)
    return Corpus.join(source.map(partial(digest_batch, segmenter), jobs(arguments)))


def _run(arguments: Arguments) -> None:
    report(describe(read_corpus(arguments, Segmenter()), arguments["top"]), "data:statistics", arguments)


COMMAND = Command(
    _run,
    """Describe a data set: class balance, lengths, vocabulary, the tokens typical of each class, and the empty,
    repeated and conflicting rows. Rows without tokens are cut as seg would.""",
    "zhtk stats 工单.xlsx\nzhtk run 'seg | stop | desym' q.jsonl | zhtk stats",
    (Option("top", "how many tokens to list", int, 10, least=1), JSON, JOBS, *INPUT),
)
