"""Static completion scripts, made from the app. Completing never starts Python."""

from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple

from typer import Argument

from zhtk.commands import COMMANDS
from zhtk.commands.shared.definition import command
from zhtk.commands.shared.listing import Listed, parameters_of
from zhtk.commands.shared.printing import print_bytes
from zhtk.models import KINDS, kind_class
from zhtk.text.lexicon import built_in_names

_HEADER = "# Completion of zhtk for {shell}. Made by 'zhtk completion {shell}'; do not edit."
_HELP = Listed(["-h", "--help"], "", (), False, False, "show the options", None, "", None)
_MORE_WORDS = {"lexicon": built_in_names()}  # for `lexicon show`


class _Values(NamedTuple):
    words: tuple[str, ...]
    files: bool


def _values(option: Listed) -> _Values:
    words, metavar = option.choices, option.metavar
    if metavar == "LEXICON":
        words = tuple(built_in_names())
    elif metavar == "KIND":
        words = tuple(KINDS)
    elif metavar == "KEY=VALUE":
        words = tuple(sorted({f"{item.key}=" for kind in KINDS for item in kind_class(kind).options()}))
    return _Values(words, metavar in ("FILE", "FOLDER", "LEXICON", "MODEL"))


def _commands() -> Iterator[tuple[str, list[Listed], _Values]]:
    for name in COMMANDS:
        parameters = parameters_of(name)
        arguments = [_values(parameter) for parameter in parameters if not parameter.flags]
        words = [word for values in arguments for word in values.words] + _MORE_WORDS.get(name, [])
        options = [parameter for parameter in parameters if parameter.flags]
        yield name, [*options, _HELP], _Values(tuple(words), any(values.files for values in arguments))


def _brief(help: str) -> str:
    """The first clause, without the characters that the shells treat specially."""
    return help.split(";")[0].split(":")[0].split(" (")[0].replace("'", "").replace("[", "").replace("]", "")


def _bash() -> Iterator[str]:
    yield """_zhtk() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD-1]} words= files= line
    [[ $word == = ]] && word=
    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD-2]}
    if (( COMP_CWORD == 1 )); then"""
    yield f"        words='{' '.join(COMMANDS)} --help --version'\n    else\n        case ${{COMP_WORDS[1]}}:$before in"

    def branch(values: _Values) -> str:
        return f"words='{' '.join(values.words)}'{' files=1' * values.files}"

    for name, options, arguments in _commands():
        by_values: dict[_Values, list[str]] = {}
        for option in options:
            if option.takes_value:
                by_values.setdefault(_values(option), []).extend(f"{name}:{flag}" for flag in option.flags)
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


def _zsh() -> Iterator[str]:
    def action(values: _Values) -> str:
        suffix = ' -S ""' if values.words and values.words[0].endswith("=") else ""
        parts = [f"compadd{suffix} -- {' '.join(values.words)}"] * bool(values.words) + ["_files"] * values.files
        return "{" + "; ".join(parts) + "}" if parts else " "

    yield "_zhtk() {\n    if (( CURRENT == 2 )); then\n        local -a commands=("
    yield from (f"            '{name}:{_brief(entry.summary)}'" for name, entry in COMMANDS.items())
    yield "        )\n        _describe command commands\n        return\n    fi"
    yield "    shift words\n    (( CURRENT-- ))\n    case $words[1] in"
    for name, options, arguments in _commands():
        yield f"        {name}) _arguments \\"
        for option in options:
            value = "" if not option.takes_value else f":{option.flags[-1][2:]}:{action(_values(option))}"
            for flag in option.flags:
                joint = "=" if value and flag.startswith("--") else ""
                yield f"            '{'*' * option.repeats}{flag}{joint}[{_brief(option.help)}]{value}' \\"
        yield f"            '*:argument:{action(arguments)}' ;;"
    yield "    esac\n}"
    yield 'if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _zhtk "$@"; else compdef _zhtk zhtk; fi'


def _fish() -> Iterator[str]:
    def offer(values: _Values) -> str:
        return (" -F" if values.files else " -f") + (f" -a '{' '.join(values.words)}'" if values.words else "")

    yield 'function __zhtk_is\n    set -l words (commandline -opc)\n    test "$words[2]" = "$argv[1]"\nend'
    for name, entry in COMMANDS.items():
        yield f"complete -c zhtk -n \"__zhtk_is ''\" -f -a {name} -d '{_brief(entry.summary)}'"
    for name, options, arguments in _commands():
        start = f"complete -c zhtk -n '__zhtk_is {name}'"
        if arguments.words or not arguments.files:
            yield start + offer(arguments)
        for option in options:
            short = f" -s {option.flags[0][1]}" if len(option.flags) > 1 else ""
            value = "" if not option.takes_value else " -r" + offer(_values(option))
            yield f"{start}{short} -l {option.flags[-1][2:]}{value} -d '{_brief(option.help)}'"


_SHELLS = {"bash": _bash, "zsh": _zsh, "fish": _fish}


def script(shell: str) -> str:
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
    """Print the script that completes zhtk's commands, options, kinds and lexicons. Save it where your shell looks."""
    print_bytes(script(shell).encode())
