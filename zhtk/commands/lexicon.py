from typing import Annotated, Literal

from typer import Argument, Option

from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import AsJson, Input, Jobs
from zhtk.commands.shared.printing import print_bytes, print_json, wants_table
from zhtk.core.errors import UsageError, ZhtkError
from zhtk.io.batch import Needs
from zhtk.runtime.parallel import cores
from zhtk.text.lexicon import built_in_names, built_in_summary, find_lexicon
from zhtk.text.segmenter import Segmenter


@command("zhtk lexicon show tax\nzhtk lexicon suggest q.jsonl --lexicon tax -o mine.txt")
def lexicon(
    *,
    action: Annotated[
        Literal["list", "show", "suggest"], Argument(metavar="ACTION", help="list, show or suggest")
    ] = "list",
    known: Annotated[
        list[str] | None,
        Option(
            "--lexicon",
            metavar="LEXICON",
            help="for suggest, words that you already have: a built-in name or a file; repeats",
        ),
    ] = None,
    top: Annotated[int, Option(metavar="N", min=1, help="most stop words, and most terms, to suggest")] = 100,
    output: Annotated[str | None, Option("--output", "-o", metavar="FILE", help="write the lexicon here")] = None,
    as_json: AsJson = False,
    jobs: Jobs = None,
    rows_in: Input,
) -> None:
    """`list` names the built-in lexicons. `show` prints one, or your own file, as zhtk reads it.

    `suggest` mines rows for a lexicon of your own: stop words (frequent, and silent about the label) and terms
    that seg cuts apart. Read the file and delete what you disagree with.
    """
    if action == "list":
        _list(as_json)
    elif action == "suggest":
        print_bytes(_suggest(rows_in, known or [], top, jobs or cores()).encode(), output)
    elif len(names := [*(rows_in.files or ()), *(known or ())]) == 1:
        print_bytes(find_lexicon(names[0]).as_file().encode(), output)
    else:
        raise UsageError("name one lexicon, as in: zhtk lexicon show tax")


def _list(as_json: bool) -> None:
    found = list(map(_describe, built_in_names()))
    if wants_table(as_json):
        from zhtk.report import data, terminal

        terminal.show(data.lexicons(found))
    else:
        print_json(found)


def _describe(name: str) -> dict[str, object]:
    about = built_in_summary(name)
    try:
        lexicon = find_lexicon(name)
    except ZhtkError as missing_extra:
        return {"name": name, "digest": None, "stop": 0, "terms": 0, "about": f"{about} Not installed: {missing_extra}"}
    sizes = {"stop": len(lexicon.stop), "terms": len(lexicon.terms)}
    return {"name": name, "digest": lexicon.digest, **sizes, "about": about}


def _suggest(rows_in: Input, names: list[str], top: int, jobs: int) -> str:
    from zhtk.analysis.corpus import read_corpus
    from zhtk.analysis.suggest import suggest_lexicon

    known = list(map(find_lexicon, names))
    segmenter = Segmenter(term for lexicon in known for term in lexicon.words + lexicon.terms)
    return suggest_lexicon(read_corpus(rows_in.reader(Needs(labels=True)), segmenter, jobs), known, top)
