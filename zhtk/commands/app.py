"""The typer app. It lists commands from their table, and loads only the one that runs."""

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
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        """For the root help: only a name and a summary."""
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


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"zhtk {VERSION}")
        raise typer.Exit


app = typer.Typer(cls=_LazyGroup, add_completion=False, context_settings={"help_option_names": HELP_FLAGS})


@app.callback()
def zhtk(
    version: Annotated[
        bool, typer.Option("--version", "-V", callback=_print_version, is_eager=True, help="print the version")
    ] = False,
) -> None:
    """Clean and classify Chinese short text, over JSONL pipes. 'zhtk COMMAND --help' gives a command's options."""


def command_and_arguments(words: list[str]) -> tuple[str, Any, list[str]]:
    """A command is run without its group, whose parsing of its own two flags would import pydantic."""
    name, *rest = words
    if name in COMMANDS:
        return f"zhtk {name}", load_command(name).command(name), rest
    return "zhtk", typer.main.get_command(app), words
