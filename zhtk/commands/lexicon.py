from zhtk.commands.base import INPUT, JOBS, JSON, Arguments, Command, Positional, report
from zhtk.errors import UsageError, ZhtkError, unknown
from zhtk.io.writer import Writer, write_all
from zhtk.options import Option
from zhtk.steps.base import lexicon_option
from zhtk.steps.lexicon import built_in_names, built_in_summary, find_lexicon
from zhtk.text.segmenter import Segmenter


def _list(arguments: Arguments) -> None:
    report(list(map(_describe, built_in_names())), "data:lexicons", arguments)


def _describe(name: str) -> dict[str, object]:
    about = built_in_summary(name)
    try:
        lexicon = find_lexicon(name)
    except ZhtkError as missing_extra:
        return {"name": name, "digest": None, "stop": 0, "terms": 0, "about": f"{about} Not installed: {missing_extra}"}
    sizes = {"stop": len(lexicon.stop), "terms": len(lexicon.terms)}
    return {"name": name, "digest": lexicon.digest, **sizes, "about": about}


def _show(arguments: Arguments) -> None:
    names = arguments["files"] + arguments["lexicon"]
    if len(names) != 1:
        raise UsageError("name one lexicon, as in: zhtk lexicon show tax")
    _write(find_lexicon(names[0]).as_file(), arguments)


def _suggest(arguments: Arguments) -> None:
    from zhtk.commands.stats import read_corpus
    from zhtk.explore.suggest import suggest_lexicon

    known = list(map(find_lexicon, arguments["lexicon"]))
    corpus = read_corpus(arguments, Segmenter(term for lexicon in known for term in lexicon.words + lexicon.terms))
    _write(suggest_lexicon(corpus, known, arguments["top"]), arguments)


def _write(text: str, arguments: Arguments) -> None:
    with Writer(arguments["output"], "jsonl").opened() as file:
        write_all(file, text.encode())


_ACTIONS = {"list": _list, "show": _show, "suggest": _suggest}


def _run(arguments: Arguments) -> None:
    action = arguments["action"] or "list"
    if action not in _ACTIONS:
        raise unknown("action", action, _ACTIONS)
    _ACTIONS[action](arguments)


COMMAND = Command(
    _run,
    """`list` names the built-in lexicons. `show` prints one, or your own file, as zhtk reads it.

    `suggest` mines rows for a lexicon of your own: stop words (frequent, and silent about the label) and terms
    that seg cuts apart. Read the file and delete what you disagree with.""",
    "zhtk lexicon show tax\nzhtk lexicon suggest q.jsonl --lexicon tax -o mine.txt",
    (
        lexicon_option("for suggest, words that you already have"),
        Option("top", "most stop words, and most terms, to suggest", int, 100, least=1),
        Option("output", "write the lexicon here", metavar="FILE", short="o"),
        JSON,
        JOBS,
        *INPUT,
    ),
    (
        Positional("action", "ACTION", "list, show or suggest", "?", tuple(_ACTIONS)),
        Positional("files", "FILE", "the lexicon to show, or the rows to mine", "*", tuple(built_in_names())),
    ),
)
