"""The entry point: dispatch, and how a run ends."""

import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

import zhtk
from zhtk.commands import COMMANDS, load_command
from zhtk.errors import UpstreamError, ZhtkError
from zhtk.lazy import resolve
from zhtk.notes import listening
from zhtk.report.text import printable, styled

if TYPE_CHECKING:
    from zhtk.commands.base import Command

_CLOSED_PIPE = 141


class _Signalled(BaseException):
    def __init__(self, number: int) -> None:
        self.number = number


def main() -> NoReturn:
    # Batches are many small objects without cycles, which the collector would scan again and again.
    gc.set_threshold(200_000, 50, 100)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, _raise_signalled)
    status = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try again on its way out, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()
    sys.exit(status)


def _raise_signalled(number: int, _frame: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # a second one must not cut the clean-up short
    raise _Signalled(number)


def run(words: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    name, *rest = words or ["--help"]
    prefix = f"zhtk {name}" if name in COMMANDS else "zhtk"
    feeds_pipe = True  # until the command is known not to
    try:
        if name in ("-h", "--help", "help", "-V", "--version"):
            return _about(name, rest)
        command = load_command(name)
        feeds_pipe = command.writes_records
        with listening(_speaker(prefix)):
            _run_command(name, command, rest)
        return 0
    except BrokenPipeError:
        return _CLOSED_PIPE
    except UpstreamError as error:
        _say(f"{prefix}: stopped, because an earlier command failed: {error}")
        _pass_on(str(error))
        return 1
    except ZhtkError as error:
        message, status = str(error), error.exit_code
    except MemoryError:
        message, status = "out of memory. Try fewer rows, or a smaller model", 1
    except _Signalled as signalled:
        message, status = f"interrupted by {signal.Signals(signalled.number).name}", 128 + signalled.number
    except Exception as bug:
        if feeds_pipe:
            _pass_on(f"{prefix}: {bug!r}")
        raise
    _say(f"{prefix}: {message}", is_error=True)
    if feeds_pipe:
        _pass_on(f"{prefix}: {message}")
    return status


def _run_command(name: str, command: "Command", words: list[str]) -> None:
    from zhtk.options import Parser

    parser = Parser(name, command.options)
    for positional in command.positionals:
        parser.add_argument(positional.key, metavar=positional.metavar, nargs=positional.count)
    if parser.asks_for_help(words):
        resolve("commands.help:show_command")(name, command)
    else:
        command.run(parser.parse(words))


def _about(name: str, rest: list[str]) -> int:
    if name in ("-V", "--version"):
        print(f"zhtk {zhtk.__version__}")
    elif name == "help" and rest:
        return run([rest[0], "--help"])
    else:
        resolve("commands.help:show_overview")()
    return 0


def _speaker(prefix: str) -> Callable[[str], None]:
    said: set[str] = set()

    def speak(message: str) -> None:
        if message not in said:
            said.add(message)
            _say(f"{prefix}: {message}")

    return speak


def _say(message: str, is_error: bool = False) -> None:
    message = "\n".join(map(printable, message.split("\n")))
    with suppress(OSError):
        print(styled(message, "red", sys.stderr) if is_error else message, file=sys.stderr, flush=True)


def _pass_on(message: str) -> None:
    """A shell reports only the last command's status, so the failure itself goes down the pipe."""
    if not sys.stdout.isatty():
        from zhtk.io.jsonl import dumps

        with suppress(OSError):
            sys.stdout.buffer.write(dumps({"_error": printable(message)}) + b"\n")
            sys.stdout.buffer.flush()
