"""Prints commands.md from the app."""

from zhtk.commands import COMMANDS, load_command
from zhtk.commands.shared.options import INPUT_PANEL
from zhtk.commands.shared.parameter_list import parameters_of
from zhtk.steps import STEPS


def row(option) -> str:
    value = " " + (option.metavar or "|".join(option.choices)) if option.takes_value else ""
    default = f" (default: {option.default})" if option.takes_value and option.default not in (None, "") else ""
    left, right = (cell.replace("|", r"\|") for cell in (", ".join(option.flags) + value, option.help + default))
    return f"| `{left}` | {right} |"


def table(options) -> str:
    return "\n".join(["| option | meaning |", "| --- | --- |", *map(row, options)])


of_every_step = [option for option in parameters_of("lower") if option.flags]
of_input = [option for option in of_every_step if option.panel == INPUT_PANEL]
parts = [
    "# Commands",
    "`zhtk COMMAND --help` says the same. `make generated` writes this page.",
    " ".join(f"[`{name}`](#{name})" for name in COMMANDS),
    "## Shared options",
    "Every command that reads rows takes files or folders, or else stdin, and these:",
    table(of_input),
    "Every step also takes these:",
    table(option for option in of_every_step if option not in of_input),
]
for name in COMMANDS:
    definition, parameters = load_command(name), parameters_of(name)
    shared = of_every_step if name in STEPS or name == "run" else of_input
    own = [option for option in parameters if option.flags and option not in shared]
    usage = " ".join(["zhtk", name, "[OPTION]...", *(found.usage for found in parameters if not found.flags)])
    parts += [f"## {name}", f"`{usage}`", definition.description(name)]
    parts += [table(own)] * bool(own) + [f"```bash\n{definition.example_of(name)}\n```"]
print("\n\n".join(parts))
