from typing import Any

from zhtk.commands.base import JSON, Arguments, Command, Positional, report
from zhtk.models import KINDS, kind_class


def _describe(name: str) -> dict[str, Any]:
    kind = kind_class(name)(name, {})
    return {
        "kind": name,
        "summary": KINDS[name].summary,
        "reads": list(kind.reads),
        "extra": KINDS[name].extra or None,
        "default_steps": kind.default_recipe,
        "parameters": {
            option.key: {"default": option.default, "type": option.type.__name__, "help": option.help}
            for option in kind.parameters
        },
    }


def _run(arguments: Arguments) -> None:
    report(list(map(_describe, arguments["kinds"] or KINDS)), "models:kinds", arguments)


COMMAND = Command(
    _run,
    "List the kinds of model, what each needs, and the parameters that 'zhtk train --set' takes.",
    "zhtk models fasttext",
    (JSON,),
    (Positional("kinds", "KIND", "only these kinds", "*", tuple(KINDS)),),
)
