"""The table of commands. The root help comes from here, so it loads none of them."""

from typing import TYPE_CHECKING, NamedTuple

from zhtk.core.errors import UsageError, unknown
from zhtk.runtime.lazy import resolve
from zhtk.steps import STEPS

if TYPE_CHECKING:
    from zhtk.commands.shared.definition import Definition


class CommandEntry(NamedTuple):
    group: str
    summary: str
    target: str
    writes_records: bool = False  # and so ends its output with an `_error` line if it fails


COMMANDS = {
    **{name: CommandEntry("steps", step.summary, "steps:step", True) for name, step in STEPS.items()},
    "vectorize": CommandEntry("steps", STEPS["vectorize"].summary, "vectorize:vectorize", True),
    "run": CommandEntry("steps", "apply a whole recipe in one process", "run:run", True),
    "convert": CommandEntry("data", "rewrite rows in another format", "convert:convert", True),
    "split": CommandEntry("data", "divide rows into train, valid and test files", "split:split"),
    "dedup": CommandEntry("data", "remove repeated rows and report conflicting labels", "dedup:dedup", True),
    "stats": CommandEntry("data", "describe a data set", "stats:stats"),
    "show": CommandEntry("data", "print rows for people", "show:show"),
    "keywords": CommandEntry("data", "add each text's top words", "keywords:keywords", True),
    "similar": CommandEntry("data", "list the rows nearest to a text", "similar:similar", True),
    "lexicon": CommandEntry("data", "list and show lexicons, or suggest one from your data", "lexicon:lexicon"),
    "train": CommandEntry("models", "train a classifier, score it and save it", "train:train"),
    "predict": CommandEntry("models", "classify raw text with a saved model", "predict:predict", True),
    "eval": CommandEntry("models", "score a model, or predictions, against labels", "eval:evaluate"),
    "info": CommandEntry("models", "show what is in a model file", "info:info"),
    "models": CommandEntry("models", "list the kinds of model and their parameters", "models:models"),
    "explain": CommandEntry(
        "models", "show which words decided a prediction, or each class's strongest", "explain:explain", True
    ),
    "serve": CommandEntry("in service", "answer over HTTP, with a page to try the model", "serve:serve"),
    "drift": CommandEntry("in service", "compare new traffic with what a model saw", "drift:drift"),
    "grid": CommandEntry("experiments", "compare recipes and models, and test which differences are real", "grid:grid"),
    "report": CommandEntry("experiments", "render results as a table, Markdown, LaTeX, CSV or HTML", "report:report"),
    "cluster": CommandEntry(
        "few labels", "group unlabelled rows by topic, and describe the groups", "cluster:cluster", True
    ),
    "audit": CommandEntry(
        "few labels", "find the rows likeliest to be mislabelled, or most worth labelling", "audit:audit", True
    ),
    "completion": CommandEntry("shell", "print the completion script of a shell", "completion:completion"),
}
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
