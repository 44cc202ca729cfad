from typing import Annotated

from typer import Option

from zhtk.analysis.corpus import read_corpus
from zhtk.analysis.stats import describe
from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import AsJson, Input, Jobs
from zhtk.commands.shared.printing import print_json, wants_table
from zhtk.io.batch import Needs
from zhtk.runtime.parallel import cores
from zhtk.text.segmenter import Segmenter


@command("zhtk stats 工单.xlsx\nzhtk run 'seg | stop | desym' q.jsonl | zhtk stats")
def stats(
    *,
    top: Annotated[int, Option(metavar="N", min=1, help="how many tokens to list")] = 10,
    as_json: AsJson = False,
    jobs: Jobs = None,
    rows_in: Input,
) -> None:
    """Describe a data set: class balance, lengths, vocabulary, the tokens typical of each class, and the empty,
    repeated and conflicting rows. Rows without tokens are cut as seg would."""
    source = rows_in.reader(Needs(labels=True, says_columns=True))
    found = describe(read_corpus(source, Segmenter(), jobs or cores()), top)
    if wants_table(as_json):
        from zhtk.report import data, terminal

        terminal.show(data.statistics(found))
    else:
        print_json([found])
