"""The table of commands. The root help comes from here, so it loads none of them."""

from typing import TYPE_CHECKING, NamedTuple

from zhtk.core.errors import UsageError, unknown
from zhtk.runtime.lazy import resolve
from zhtk.steps import STEPS

if TYPE_CHECKING:
    from zhtk.commands.shared.definition import Definition


class CommandEntry(NamedTuple):
    summary: str
    target: str
    writes_records: bool = False  # and so ends its output with an `_error` line if it fails


def _step(name: str) -> CommandEntry:
    return CommandEntry(STEPS[name].summary, "steps:step", writes_records=True)


_ENGLISH_STEPS = ("stem", "lemma", "spell", "unglue")
_MAIN_STEPS = ("seg", "stop", "desym")
_MORE_STEPS = [name for name in STEPS if name not in (*_MAIN_STEPS, "vectorize", *_ENGLISH_STEPS)]

# The commands under each heading of `zhtk --help`, in the order shown.
COMMANDS_BY_HEADING = {
    "The main job": {
        **{name: _step(name) for name in _MAIN_STEPS},
        "vectorize": CommandEntry(STEPS["vectorize"].summary, "vectorize:vectorize", writes_records=True),
        "train": CommandEntry("train a classifier, score it and save it", "train:train"),
        "eval": CommandEntry("score a model, or predictions, against labels", "eval:evaluate"),
        "grid": CommandEntry("compare recipes and models, and test which differences are real", "grid:grid"),
        "predict": CommandEntry("classify raw text with a saved model", "predict:predict", writes_records=True),
    },
    "Your data": {
        "stats": CommandEntry("describe a data set", "stats:stats"),
        "show": CommandEntry("print rows for people", "show:show"),
        "convert": CommandEntry("rewrite rows in another format", "convert:convert", writes_records=True),
        "split": CommandEntry("divide rows into train, valid and test files", "split:split"),
        "dedup": CommandEntry("remove repeated rows and report conflicting labels", "dedup:dedup", writes_records=True),
        "keywords": CommandEntry("add each text's top words", "keywords:keywords", writes_records=True),
        "similar": CommandEntry("list the rows nearest to a text", "similar:similar", writes_records=True),
        "lexicon": CommandEntry("list and show lexicons, or suggest one from your data", "lexicon:lexicon"),
    },
    "Few labels": {
        "cluster": CommandEntry(
            "group unlabelled rows by topic, and describe the groups", "cluster:cluster", writes_records=True
        ),
        "audit": CommandEntry(
            "find the rows likeliest to be mislabelled, or most worth labelling", "audit:audit", writes_records=True
        ),
    },
    "Models and results": {
        "models": CommandEntry("list the kinds of model and their parameters", "models:models"),
        "info": CommandEntry("show what is in a model file", "info:info"),
        "explain": CommandEntry(
            "show which words decided a prediction, or each class's strongest", "explain:explain", writes_records=True
        ),
        "report": CommandEntry("render results as a table, Markdown, LaTeX, CSV or HTML", "report:report"),
    },
    "In service": {
        "serve": CommandEntry("answer over HTTP, with a page to try the model", "serve:serve"),
        "drift": CommandEntry("compare new traffic with what a model saw", "drift:drift"),
    },
    "Shell": {
        "completion": CommandEntry("print the completion script of a shell", "completion:completion"),
    },
    "More steps": {
        "run": CommandEntry("apply a whole recipe in one process", "run:run", writes_records=True),
        **{name: _step(name) for name in _MORE_STEPS},
    },
    "Steps for English": {
        **{name: _step(name) for name in _ENGLISH_STEPS},
    },
}
COMMANDS = {name: entry for entries in COMMANDS_BY_HEADING.values() for name, entry in entries.items()}
# What other tools call these jobs.
_OTHER_NAMES = {
    **dict.fromkeys(("tune", "autotune"), "train --tune 60"),
    "compare": "grid",
    "search": "similar",
    **dict.fromkeys(("fit", "supervised"), "train"),
    **dict.fromkeys(("test", "evaluate", "score"), "eval"),
    **dict.fromkeys(("classify", "infer"), "predict"),
    **dict.fromkeys(("cut", "segment", "tokenize"), "seg"),
}


def load_command(name: str) -> "Definition":
    if name in _OTHER_NAMES:
        raise UsageError(f"unknown command '{name}'. For that, use 'zhtk {_OTHER_NAMES[name]}'")
    if name not in COMMANDS:
        raise unknown("command", name, COMMANDS)
    definition: Definition = resolve(f"commands.{COMMANDS[name].target}")
    return definition
