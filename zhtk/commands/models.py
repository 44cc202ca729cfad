"""Defines `zhtk models`, which lists the kinds of model."""

from typing import Annotated, Any

from typer import Argument

from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import AsJson
from zhtk.commands.shared.printing import print_json, wants_table
from zhtk.models import AUTO_KIND, DEFAULT_KIND, KINDS, MAIN_KINDS, kind_class


@command("zhtk models\nzhtk models fasttext")
def models(
    kinds: Annotated[list[str] | None, Argument(metavar="KIND", help="kinds of model to describe in detail")] = None,
    as_json: AsJson = False,
) -> None:
    """List the kinds of model that 'zhtk train --model' accepts.

    Name a kind to see what it needs, and the parameters that you can change with 'zhtk train --set'.
    """
    entries = list(map(_describe, kinds or [AUTO_KIND, *KINDS]))
    if wants_table(as_json):
        from zhtk.report import terminal
        from zhtk.report.kinds import kinds_overview, kinds_with_parameters

        terminal.show(kinds_with_parameters(entries) if kinds else kinds_overview(entries))
    else:
        print_json(entries)


def _describe(name: str) -> dict[str, Any]:
    """Return a kind's entry in the JSON output."""
    if name == AUTO_KIND:
        return _describe_auto()
    kind = kind_class(name)(name, {})
    return {
        "kind": name,
        "summary": KINDS[name].summary,
        "reads": list(kind.input_fields),
        "extra": KINDS[name].extra or None,
        "default_steps": kind.default_recipe,
        "parameters": {
            option.key: {
                "default": option.default,
                "type": option.type.__name__,
                "help": option.help,
                "tried": option.search_space,
            }
            for option in kind.options()
        },
    }


def _describe_auto() -> dict[str, Any]:
    """Return the entry of `auto`, which takes the parameters of all the kinds that it compares."""
    parameters = {key: parameter for name in MAIN_KINDS for key, parameter in _describe(name)["parameters"].items()}
    summary = f"compares {', '.join(MAIN_KINDS[:-1])} and {MAIN_KINDS[-1]}, and keeps one"
    return _describe(DEFAULT_KIND) | {"kind": AUTO_KIND, "summary": summary, "parameters": parameters}
