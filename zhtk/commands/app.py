"""Defines the typer app. The app lists all commands, but imports only the command that runs."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from zhtk.commands import COMMANDS, COMMANDS_BY_HEADING, load_command
from zhtk.core.version import VERSION

HELP_FLAGS = ["-h", "--help"]
_EXAMPLE = """\
cat q.jsonl | zhtk seg | zhtk stop --lexicon tax | zhtk train --model fasttext
zhtk predict -m fasttext.zhtk --text '你好，请问增值税发票丢了怎么办？'"""


class _LazyGroup(TyperGroup):
    """Imports a command only when it is run."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        """Return a stub command with only a name and a summary, which is all that `zhtk --help` needs."""
        heading = next(heading for heading, names in COMMANDS_BY_HEADING.items() if cmd_name in names)
        return typer.core.TyperCommand(cmd_name, help=COMMANDS[cmd_name].summary, rich_help_panel=heading)

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str, Any, list[str]]:
        name, *rest = args
        return name, load_command(name).command(name), rest

    def format_help(self, ctx: Any, formatter: Any) -> None:
        from zhtk.commands.shared.definition import print_example
        from zhtk.runtime.command_line import hide_flag_types

        hide_flag_types(self, ctx)
        super().format_help(ctx, formatter)
        print_example(_EXAMPLE)


def _print_version(flag_was_given: bool) -> None:
    if flag_was_given:
        print(f"zhtk {VERSION}")
        raise typer.Exit


app = typer.Typer(cls=_LazyGroup, add_completion=False, context_settings={"help_option_names": HELP_FLAGS})


@app.callback()
def zhtk(
    version: Annotated[
        bool, typer.Option("--version", "-V", callback=_print_version, is_eager=True, help="print the version")
    ] = False,
) -> None:
    """Clean and classify Chinese short text. Commands pass JSON lines to each other, so you can join them with pipes.
    To see a command's options, run 'zhtk COMMAND --help'.
    """


def command_and_arguments(words: list[str]) -> tuple[str, Any, list[str]]:
    """Return the program's name, the typer command to run, and its arguments.

    A known command is run directly, without the group. Parsing the group's own two flags would import pydantic, which
    is slow.
    """
    name, *rest = words
    if name in COMMANDS:
        return f"zhtk {name}", load_command(name).command(name), rest
    return "zhtk", typer.main.get_command(app), words
