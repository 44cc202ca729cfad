"""The entry point: dispatch, and how a run ends."""

import gc
import io
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

import zhtk
from zhtk.commands import COMMANDS, load_command
from zhtk.errors import UpstreamError, ZhtkError
from zhtk.interrupts import Signalled, raise_on_signals, received_signal
from zhtk.io import pipe_marks
from zhtk.io.protection import Inputs, file_id, protecting
from zhtk.lazy import resolve
from zhtk.memory import is_for_want_of_memory
from zhtk.notes import listening
from zhtk.report.text import printable, styled

if TYPE_CHECKING:
    from zhtk.commands.base import Command

_CLOSED_PIPE = 141


def run_and_exit() -> NoReturn:
    # Batches are many small objects without cycles, which the collector would scan again and again.
    gc.set_threshold(200_000, 50, 100)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    status = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try again on its way out, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()
    sys.exit(status)


def run(words: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    name, *rest = words or ["--help"]
    prefix = f"zhtk {name}" if name in COMMANDS else "zhtk"
    marks = pipe_marks.Marks(prefix)
    inputs = Inputs(marks.add_source)
    feeds_pipe = True  # until the command is known not to
    failure = None  # for the commands after this one
    try:
        with listening(_speaker(prefix)), protecting(inputs):
            if name in ("-h", "--help", "help", "-V", "--version"):
                return _about(name, rest)
            command = load_command(name)
            feeds_pipe = command.writes_records
            with raise_on_signals():  # not before: some libraries crash if an exception interrupts their import
                _run_command(name, command, rest)
        return 0
    except BrokenPipeError:
        return _CLOSED_PIPE
    except UpstreamError as error:
        _say(f"{prefix}: stopped, because an earlier command failed: {error}")
        failure = str(error)
        return 1
    except (Exception, Signalled) as error:
        known = _explained(error)
        failure = f"{prefix}: {known or repr(error)}" if feeds_pipe else None
        if not known:
            raise
        _say(f"{prefix}: {known}", is_error=True)
        return known.exit_code
    finally:
        if failure and file_id(1) not in inputs.may_be_rewritten:
            _pass_on(failure)
        marks.end(failure)
        pipe_marks.discard_mark(0)


def _explained(error: BaseException) -> ZhtkError | Signalled | None:
    """None for a bug. A library may turn an interruption, or a want of memory, into an error of its own."""
    if signalled := received_signal():
        return signalled
    if isinstance(error, ZhtkError):
        return error
    if is_for_want_of_memory(error):
        return ZhtkError("out of memory. Try fewer rows or a smaller model, or raise the limit of 'ulimit -v'")
    return None


def _run_command(name: str, command: "Command", words: list[str]) -> None:
    from zhtk.options import Parser

    parser = Parser(name, command.options)
    for positional in command.positionals:
        parser.add_argument(positional.key, metavar=positional.metavar, nargs=positional.nargs)
    if parser.asks_for_help(words):
        resolve("commands.help:show_command")(name, command)
    else:
        command.run(parser.parse(words))


def _about(name: str, rest: list[str]) -> int:
    if name in ("-V", "--version"):
        print(f"zhtk {zhtk.__version__}")
    elif name == "help" and rest:
        _run_command(rest[0], load_command(rest[0]), ["--help"])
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
        from zhtk.io.failure import failure_line

        with suppress(OSError):
            sys.stdout.buffer.write(failure_line(printable(message)))
            sys.stdout.buffer.flush()
