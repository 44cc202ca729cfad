"""Defines `zhtk completion`, which prints a tab-completion script for bash, zsh or fish.

The script lists every command and option itself, so pressing Tab never starts Python.
"""

from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple

from typer import Argument

from zhtk.commands import COMMANDS
from zhtk.commands.shared.definition import command
from zhtk.commands.shared.parameter_list import CommandParameter, parameters_of
from zhtk.commands.shared.printing import print_bytes
from zhtk.models import AUTO_KIND, KINDS, kind_class
from zhtk.text.lexicon import built_in_names

_HEADER = "# Completion of zhtk for {shell}. Made by 'zhtk completion {shell}'; do not edit."
_HELP_OPTION = CommandParameter(
    flags=["-h", "--help"],
    metavar="",
    choices=(),
    takes_value=False,
    repeats=False,
    help="show the options",
    default=None,
    usage="",
    panel=None,
)
_EXTRA_ARGUMENTS = {"lexicon": built_in_names()}  # for `lexicon show`
_COMMANDS_WITH_AUTO = ("train", "models")  # these take `auto` in place of a kind of model


class _Candidates(NamedTuple):
    """Describes what the shell offers for a value: these words, and perhaps file names."""

    words: tuple[str, ...]
    offers_files: bool


def _candidates(command_name: str, option: CommandParameter) -> _Candidates:
    """Return what to offer as the value of an option or argument."""
    words = option.choices
    metavar = option.metavar
    if metavar == "LEXICON":
        words = tuple(built_in_names())
    elif metavar == "KIND":
        words = (AUTO_KIND, *KINDS) if command_name in _COMMANDS_WITH_AUTO else tuple(KINDS)
    elif metavar == "KEY=VALUE":
        words = tuple(sorted({f"{item.key}=" for kind in KINDS for item in kind_class(kind).options()}))
    return _Candidates(words, metavar in ("FILE", "FOLDER", "LEXICON", "MODEL"))


def _commands() -> Iterator[tuple[str, list[CommandParameter], _Candidates]]:
    """Yield each command's name, its options, and what to offer for its arguments."""
    for name in COMMANDS:
        parameters = parameters_of(name)
        arguments = [_candidates(name, parameter) for parameter in parameters if not parameter.flags]
        words = [word for values in arguments for word in values.words] + _EXTRA_ARGUMENTS.get(name, [])
        options = [parameter for parameter in parameters if parameter.flags]
        yield (
            name,
            [*options, _HELP_OPTION],
            _Candidates(tuple(words), any(values.offers_files for values in arguments)),
        )


def _first_clause(help: str) -> str:
    """Return the first clause of a help text, without the characters that are special to shells."""
    return help.split(";")[0].split(":")[0].split(" (")[0].replace("'", "").replace("[", "").replace("]", "")


def _bash_lines() -> Iterator[str]:
    """Yield the lines of the script for bash."""
    yield """_zhtk() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD-1]} words= files= line
    [[ $word == = ]] && word=
    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD-2]}
    if (( COMP_CWORD == 1 )); then"""
    yield f"        words='{' '.join(COMMANDS)} --help --version'\n    else\n        case ${{COMP_WORDS[1]}}:$before in"

    def branch(values: _Candidates) -> str:
        files = " files=1" if values.offers_files else ""
        return f"words='{' '.join(values.words)}'{files}"

    for name, options, arguments in _commands():
        by_values: dict[_Candidates, list[str]] = {}
        for option in options:
            if option.takes_value:
                by_values.setdefault(_candidates(name, option), []).extend(f"{name}:{flag}" for flag in option.flags)
        for values, patterns in by_values.items():
            yield f"            {'|'.join(patterns)}) {branch(values)} ;;"
        flags = " ".join(option.flags[-1] for option in options)
        yield f"            {name}:*) if [[ $word == -* ]]; then words='{flags}'; else {branch(arguments)}; fi ;;"
    yield """        esac
    fi
    COMPREPLY=()
    while IFS= read -r line; do COMPREPLY+=("$line"); done < <(
        compgen -W "$words" -- "$word"
        [[ $files ]] && compgen -f -- "$word"
    )
    [[ $files ]] && compopt -o filenames 2>/dev/null
    [[ ${COMPREPLY[0]} == *= ]] && compopt -o nospace 2>/dev/null
    return 0
}
complete -F _zhtk zhtk"""


def _zsh_lines() -> Iterator[str]:
    """Yield the lines of the script for zsh."""

    def action(values: _Candidates) -> str:
        suffix = ' -S ""' if values.words and values.words[0].endswith("=") else ""
        parts = []
        if values.words:
            parts.append(f"compadd{suffix} -- {' '.join(values.words)}")
        if values.offers_files:
            parts.append("_files")
        return "{" + "; ".join(parts) + "}" if parts else " "

    yield "_zhtk() {\n    if (( CURRENT == 2 )); then\n        local -a commands=("
    yield from (f"            '{name}:{_first_clause(entry.summary)}'" for name, entry in COMMANDS.items())
    yield "        )\n        _describe command commands\n        return\n    fi"
    yield "    shift words\n    (( CURRENT-- ))\n    case $words[1] in"
    for name, options, arguments in _commands():
        yield f"        {name}) _arguments \\"
        for option in options:
            value = "" if not option.takes_value else f":{option.flags[-1][2:]}:{action(_candidates(name, option))}"
            repeat = "*" if option.repeats else ""
            for flag in option.flags:
                equals = "=" if value and flag.startswith("--") else ""
                yield f"            '{repeat}{flag}{equals}[{_first_clause(option.help)}]{value}' \\"
        yield f"            '*:argument:{action(arguments)}' ;;"
    yield "    esac\n}"
    yield 'if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _zhtk "$@"; else compdef _zhtk zhtk; fi'


def _fish_lines() -> Iterator[str]:
    """Yield the lines of the script for fish."""

    def offer(values: _Candidates) -> str:
        return (" -F" if values.offers_files else " -f") + (f" -a '{' '.join(values.words)}'" if values.words else "")

    yield 'function __zhtk_is\n    set -l words (commandline -opc)\n    test "$words[2]" = "$argv[1]"\nend'
    for name, entry in COMMANDS.items():
        yield f"complete -c zhtk -n \"__zhtk_is ''\" -f -a {name} -d '{_first_clause(entry.summary)}'"
    for name, options, arguments in _commands():
        start = f"complete -c zhtk -n '__zhtk_is {name}'"
        if arguments.words or not arguments.offers_files:
            yield start + offer(arguments)
        for option in options:
            short = f" -s {option.flags[0][1]}" if len(option.flags) > 1 else ""
            value = "" if not option.takes_value else " -r" + offer(_candidates(name, option))
            yield f"{start}{short} -l {option.flags[-1][2:]}{value} -d '{_first_clause(option.help)}'"


_SHELLS = {"bash": _bash_lines, "zsh": _zsh_lines, "fish": _fish_lines}


def completion_script(shell: str) -> str:
    """Return the whole completion script for a shell."""
    first = ["#compdef zhtk"] if shell == "zsh" else []
    return "\n".join([*first, _HEADER.format(shell=shell), *_SHELLS[shell]()]) + "\n"


@command(
    "zhtk completion bash > ~/.local/share/bash-completion/completions/zhtk\n"
    "zhtk completion zsh > ~/.zfunc/_zhtk    # a folder on your fpath\n"
    "zhtk completion fish > ~/.config/fish/completions/zhtk.fish"
)
def completion(
    shell: Annotated[Literal["bash", "zsh", "fish"], Argument(metavar="SHELL", help="bash, zsh or fish")],
) -> None:
    """Print a script that lets your shell complete zhtk's commands, options, kinds of model and lexicons when you press
    Tab. Save it where your shell will find it, as in the examples.
    """
    print_bytes(completion_script(shell).encode())
