from typing import Annotated, Any

from typer import Argument

from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import AsJson
from zhtk.commands.shared.printing import print_json, wants_table
from zhtk.models import KINDS, kind_class


@command("zhtk models\nzhtk models fasttext")
def models(
    kinds: Annotated[list[str] | None, Argument(metavar="KIND", help="only these kinds")] = None,
    as_json: AsJson = False,
) -> None:
    """List the kinds of model. Name a kind to see what it needs, and the parameters that 'zhtk train --set' takes."""
    found = list(map(_describe, kinds or KINDS))
    if wants_table(as_json):
        from zhtk.report import terminal
        from zhtk.report.kinds import kinds_overview, kinds_with_parameters

        terminal.show(kinds_with_parameters(found) if kinds else kinds_overview(found))
    else:
        print_json(found)


def _describe(name: str) -> dict[str, Any]:
    kind = kind_class(name)(name, {})
    return {
        "kind": name,
        "summary": KINDS[name].summary,
        "reads": list(kind.reads),
        "extra": KINDS[name].extra or None,
        "default_steps": kind.default_recipe,
        "parameters": {
            option.key: {
                "default": option.default,
                "type": option.type.__name__,
                "help": option.help,
                "tried": option.tried,
            }
            for option in kind.options()
        },
    }
