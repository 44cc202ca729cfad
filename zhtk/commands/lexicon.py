"""Defines `zhtk lexicon`, which lists, shows and suggests lexicons."""

from typing import Annotated, Literal

from typer import Argument, Option

from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import AsJson, Input, Jobs
from zhtk.commands.shared.printing import print_bytes, print_json, wants_table
from zhtk.core.errors import UsageError, ZhtkError
from zhtk.io.batch import Needs
from zhtk.runtime.parallel import usable_cores
from zhtk.text.lexicon import built_in_names, built_in_summary, find_lexicon
from zhtk.text.segmenter import Segmenter


@command("zhtk lexicon show tax\nzhtk lexicon suggest q.jsonl --lexicon tax -o mine.txt")
def lexicon(
    *,
    action: Annotated[
        Literal["list", "show", "suggest"], Argument(metavar="ACTION", help="list, show or suggest")
    ] = "list",
    lexicons: Annotated[
        list[str] | None,
        Option(
            "--lexicon",
            metavar="LEXICON",
            help="for suggest, a lexicon that you already use: a built-in name or a file; can be repeated",
        ),
    ] = None,
    top: Annotated[int, Option(metavar="N", min=1, help="suggest at most N stop words and N terms")] = 100,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="write the lexicon to this file")
    ] = None,
    as_json: AsJson = False,
    jobs: Jobs = None,
    rows_in: Input,
) -> None:
    """List, show or suggest lexicons. A lexicon contains stop words, and terms that seg should keep whole.

    `list` names the built-in lexicons.

    `show` prints a built-in lexicon, or your own file, as zhtk reads it.

    `suggest` makes a lexicon from your rows. It finds stop words, which are frequent and say nothing about the label.
    It also finds terms that seg splits apart. Read the result, and delete what you disagree with.
    """
    if action == "list":
        _print_list(as_json)
    elif action == "suggest":
        print_bytes(_suggest(rows_in, lexicons or [], top, jobs or usable_cores()).encode(), output)
    elif len(names := [*(rows_in.files or ()), *(lexicons or ())]) == 1:
        print_bytes(find_lexicon(names[0]).as_file().encode(), output)
    else:
        raise UsageError("name one lexicon, as in: zhtk lexicon show tax")


def _print_list(as_json: bool) -> None:
    entries = list(map(_describe, built_in_names()))
    if wants_table(as_json):
        from zhtk.report import terminal
        from zhtk.report.dataset_summaries import lexicon_list

        terminal.show(lexicon_list(entries))
    else:
        print_json(entries)


def _describe(name: str) -> dict[str, object]:
    """Return a built-in lexicon's entry for `zhtk lexicon list`."""
    summary = built_in_summary(name)
    try:
        lexicon = find_lexicon(name)
    except ZhtkError as missing_extra:
        return {
            "name": name,
            "digest": None,
            "stop": 0,
            "terms": 0,
            "about": f"{summary} Not installed: {missing_extra}",
        }
    sizes = {"stop": len(lexicon.stop), "terms": len(lexicon.terms)}
    return {"name": name, "digest": lexicon.digest, **sizes, "about": summary}


def _suggest(rows_in: Input, names: list[str], top: int, jobs: int) -> str:
    """Return the text of a suggested lexicon. `names` are the lexicons that the user already has."""
    from zhtk.analysis.corpus import read_corpus
    from zhtk.analysis.lexicon_suggestions import suggest_lexicon

    existing = list(map(find_lexicon, names))
    segmenter = Segmenter(term for lexicon in existing for term in lexicon.words + lexicon.terms)
    return suggest_lexicon(read_corpus(rows_in.reader(Needs(labels=True)), segmenter, jobs), existing, top)
