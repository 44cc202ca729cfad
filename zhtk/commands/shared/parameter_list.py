"""Lists each command's options and arguments, for the completion scripts and docs/commands.md."""

from typing import NamedTuple, get_args

from zhtk.commands import load_command
from zhtk.core.options import choices_of


class CommandParameter(NamedTuple):
    """Describes one option or argument of a command."""

    flags: list[str]  # such as ["-o", "--output"]; empty for an argument
    metavar: str
    choices: tuple[str, ...]
    takes_value: bool
    repeats: bool
    help: str
    default: object
    usage: str  # how the usage line shows an argument, such as `[FILE]...`
    panel: str | None  # the heading in --help, or None for the default heading


def parameters_of(name: str) -> list[CommandParameter]:
    """Return the options and arguments of the command with this name."""
    definition = load_command(name)
    hints = {parameter.name: get_args(parameter.annotation)[0] for parameter in definition.parameters(name)}
    parameters = []
    for parameter in definition.command(name).params:
        usage = parameter.metavar if parameter.required else f"[{parameter.metavar}]"
        if parameter.nargs < 0:
            usage += "..."
        parameters.append(
            CommandParameter(
                flags=sorted(parameter.opts, key=len) if parameter.param_type_name == "option" else [],
                metavar=parameter.metavar or "",
                choices=choices_of(hints[parameter.name]),
                takes_value=hints[parameter.name] is not bool,
                repeats=parameter.multiple,
                help=parameter.help,
                default=parameter.default,
                usage=usage,
                panel=parameter.rich_help_panel,
            )
        )
    return parameters
