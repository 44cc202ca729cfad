"""The table of commands. Help and completions come from here, so neither loads what it lists."""

from typing import TYPE_CHECKING, NamedTuple

from zhtk.errors import UsageError, unknown
from zhtk.lazy import resolve
from zhtk.steps import STEPS

if TYPE_CHECKING:
    from zhtk.commands.base import Command


class CommandEntry(NamedTuple):
    group: str
    summary: str


COMMANDS = {
    **{name: CommandEntry("steps", step.summary) for name, step in STEPS.items()},
    "run": CommandEntry("steps", "apply a whole recipe in one process"),
    "convert": CommandEntry("data", "rewrite rows in another format"),
    "split": CommandEntry("data", "divide rows into train, valid and test files"),
    "dedup": CommandEntry("data", "remove repeated rows and report conflicting labels"),
    "stats": CommandEntry("data", "describe a data set"),
    "show": CommandEntry("data", "print rows for people"),
    "lexicon": CommandEntry("data", "list and show lexicons, or suggest one from your data"),
    "train": CommandEntry("models", "train a classifier, score it and save it"),
    "predict": CommandEntry("models", "classify raw text with a saved model"),
    "eval": CommandEntry("models", "score a model, or predictions, against labels"),
    "info": CommandEntry("models", "show what is in a model file"),
    "models": CommandEntry("models", "list the kinds of model and their parameters"),
    "explain": CommandEntry("models", "show which words decided a prediction, or each class's strongest"),
    "grid": CommandEntry("experiments", "compare recipes and models, and test which differences are real"),
    "report": CommandEntry("experiments", "render results as a table, Markdown, LaTeX, CSV or HTML"),
    "cluster": CommandEntry("few labels", "group unlabelled rows by topic, and describe the groups"),
    "audit": CommandEntry("few labels", "find the rows likeliest to be mislabelled, or most worth labelling"),
    "completion": CommandEntry("shell", "print the completion script of a shell"),
}
# What other tools call these jobs.
_OTHER_NAMES = {
    **dict.fromkeys(("tune", "autotune", "compare"), "grid"),
    **dict.fromkeys(("fit", "supervised"), "train"),
    **dict.fromkeys(("test", "evaluate", "score"), "eval"),
    **dict.fromkeys(("classify", "infer"), "predict"),
    **dict.fromkeys(("cut", "segment", "tokenize"), "seg"),
}


def load_command(name: str) -> "Command":
    if name in _OTHER_NAMES:
        raise UsageError(f"unknown command '{name}'. For that, use 'zhtk {_OTHER_NAMES[name]}'")
    if name not in COMMANDS:
        raise unknown("command", name, COMMANDS)
    is_plain_step = name in STEPS and name != "vectorize"
    command: Command = (
        resolve("commands.steps:step_command")(name) if is_plain_step else resolve(f"commands.{name}:COMMAND")
    )
    return command
