"""Help, laid out from the tables. It uses no library, so that it starts at once."""

import shutil
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING

from zhtk.commands import COMMANDS
from zhtk.report.text import styled

if TYPE_CHECKING:
    from zhtk.commands.base import Command
    from zhtk.options import Option

_OVERVIEW_EXAMPLE = """\
cat q.jsonl | zhtk seg | zhtk stop --lexicon tax | zhtk train --model fasttext
zhtk predict -m fasttext.zhtk --text '你好，请问增值税发票丢了怎么办？'"""
_WIDEST_NAME = 24


def show_overview() -> None:
    parts = [_usage("COMMAND [OPTION]... [FILE]..."), "Clean and classify Chinese short text, over JSONL pipes."]
    for group in dict.fromkeys(entry.group for entry in COMMANDS.values()):
        members = ((name, entry.summary) for name, entry in COMMANDS.items() if entry.group == group)
        parts.append(_section(group.capitalize(), members, max(map(len, COMMANDS))))
    parts += [_example(_OVERVIEW_EXAMPLE), "'zhtk COMMAND --help' gives a command's options."]
    print("\n\n".join(parts))


def show_command(name: str, command: "Command") -> None:
    from zhtk.commands.base import INPUT

    paragraphs = (" ".join(paragraph.split()) for paragraph in command.description.split("\n\n"))
    sections = {
        "Arguments": [(item.metavar, item.help) for item in command.positionals],
        "Options": [option_row(option) for option in command.options if option not in INPUT],
        "Input, where the guess is wrong": [option_row(option) for option in command.options if option in INPUT],
    }
    width = max(len(left) for rows in sections.values() for left, _ in rows if len(left) <= _WIDEST_NAME)
    parts = [_usage(usage_words(name, command)), *(textwrap.fill(paragraph, _columns()) for paragraph in paragraphs)]
    parts += [_section(title, rows, width) for title, rows in sections.items() if rows]
    print("\n\n".join([*parts, _example(command.example)]))


def usage_words(name: str, command: "Command") -> str:
    shapes = {None: "{}", "?": "[{}]", "*": "[{}]..."}
    return " ".join([name, "[OPTION]...", *(shapes[item.nargs].format(item.metavar) for item in command.positionals)])


def option_row(option: "Option") -> tuple[str, str]:
    value = "" if option.type is bool else " " + (option.metavar or "|".join(option.choices) or "N")
    is_plain = option.default in (None, "") or option.type is bool
    return ", ".join(option.flags) + value, option.help + ("" if is_plain else f" (default: {option.default})")


def _section(title: str, rows: Iterable[tuple[str, str]], width: int) -> str:
    lines = [styled(title, "bold")]
    for left, right in rows:
        wrapped = textwrap.wrap(right, max(_columns() - width - 4, 20), break_on_hyphens=False)
        first = wrapped.pop(0) if len(left) <= width else ""
        lines.append(f"  {styled(left, 'cyan')}{' ' * (width - len(left))}  {first}".rstrip())
        lines += [" " * (width + 4) + line for line in wrapped]
    return "\n".join(lines)


def _usage(words: str) -> str:
    return f"{styled('Usage:', 'bold')} zhtk {words}"


def _example(example: str) -> str:
    return styled("Example", "bold") + "\n" + textwrap.indent(example, "  ")


def _columns() -> int:
    return min(shutil.get_terminal_size().columns, 100) - 1
