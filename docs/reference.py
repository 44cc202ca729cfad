"""Prints commands.md from the tables of commands."""

from zhtk.commands import COMMANDS, load_command
from zhtk.commands.base import INPUT
from zhtk.commands.help import option_row, usage_words


def table(options) -> str:
    rows = ([cell.replace("|", r"\|") for cell in option_row(option)] for option in options)
    return "\n".join(["| option | meaning |", "| --- | --- |", *(f"| `{left}` | {right} |" for left, right in rows)])


commands = {name: load_command(name) for name in COMMANDS}
of_every_step = commands["lower"].options
parts = [
    "# Commands",
    "`zhtk COMMAND --help` says the same. `make generated` writes this page.",
    " ".join(f"[`{name}`](#{name})" for name in commands),
    "## Shared options",
    "Every command that reads rows takes files or folders, or else stdin, and these:",
    table(INPUT),
    "Every step also takes these:",
    table(option for option in of_every_step if option not in INPUT),
]
for name, command in commands.items():
    shared = of_every_step if COMMANDS[name].group == "steps" else INPUT
    own = [option for option in command.options if option not in shared]
    parts += [f"## {name}", f"`zhtk {usage_words(name, command)}`"]
    parts += [" ".join(paragraph.split()) for paragraph in command.description.split("\n\n")]
    parts += [table(own)] * bool(own) + [f"```bash\n{command.example}\n```"]
print("\n\n".join(parts))
