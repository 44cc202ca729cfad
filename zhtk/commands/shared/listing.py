"""Each command's options as the app has them, for the completions and the reference."""

from typing import NamedTuple, get_args

from zhtk.commands import load_command
from zhtk.core.options import choices_of


class Listed(NamedTuple):
    flags: list[str]  # the short one first; none for an argument
    metavar: str
    choices: tuple[str, ...]
    takes_value: bool
    repeats: bool
    help: str
    default: object
    usage: str  # of an argument, as in `[FILE]...`
    panel: str | None


def parameters_of(name: str) -> list[Listed]:
    definition = load_command(name)
    hints = {parameter.name: get_args(parameter.annotation)[0] for parameter in definition.parameters(name)}
    return [
        Listed(
            sorted(parameter.opts, key=len) if parameter.param_type_name == "option" else [],
            parameter.metavar or "",
            choices_of(hints[parameter.name]),
            hints[parameter.name] is not bool,
            parameter.multiple,
            parameter.help,
            parameter.default,
            (parameter.metavar if parameter.required else f"[{parameter.metavar}]") + "..." * (parameter.nargs < 0),
            parameter.rich_help_panel,
        )
        for parameter in definition.command(name).params
    ]
