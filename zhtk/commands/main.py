"""Running one command line, and how a run ends."""

import gc
import io
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from zhtk.commands import COMMANDS
from zhtk.core.errors import UpstreamError, UsageError, ZhtkError
from zhtk.io.files import pipe_state
from zhtk.io.files.input_guard import ProtectedInputs, file_id, protecting
from zhtk.report.text import in_red, printable
from zhtk.runtime.interrupts import Signalled, received_signal
from zhtk.runtime.memory import is_for_want_of_memory
from zhtk.runtime.notes import listening

_CLOSED_PIPE = 141


def run_and_exit() -> NoReturn:
    # Batches are many small objects without cycles, which the collector would scan again and again.
    gc.set_threshold(200_000, 50, 100)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # typer's pydantic would search every installed package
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
    if not words or words[0] == "help":
        words = [*words[1:2], "--help"]
    name = words[0]
    prefix = f"zhtk {name}" if name in COMMANDS else "zhtk"
    marks = pipe_state.Marks(prefix)
    inputs = ProtectedInputs(marks.add_source, marks.add_piped_content)
    feeds_pipe = name not in COMMANDS or COMMANDS[name].writes_records
    failure = None  # for the commands after this one
    try:
        with listening(_speaker(prefix)), protecting(inputs):
            _dispatch(list(words))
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
        pipe_state.discard_mark(0)


def _explained(error: BaseException) -> ZhtkError | Signalled | None:
    """None for a bug. A library may turn an interruption, or a want of memory, into an error of its own."""
    if signalled := received_signal():
        return signalled
    if isinstance(error, ZhtkError):
        return error
    if is_for_want_of_memory(error):
        return ZhtkError("out of memory. Try fewer rows or a smaller model, or raise the limit of 'ulimit -v'")
    return None


def _dispatch(words: list[str]) -> None:
    """typer's own `main` would exit with statuses of its own, and send no failure down the pipe."""
    import typer

    from zhtk.commands.app import HELP_FLAGS, command_and_arguments

    name, command, arguments = command_and_arguments(words)
    try:
        with suppress(typer.Exit), command.make_context(name, arguments, help_option_names=HELP_FLAGS) as context:
            command.invoke(context)
    except typer.TyperException as error:
        raise UsageError(f"{error.format_message().rstrip('.')}. See 'zhtk --help'") from None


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
        print(in_red(message, sys.stderr) if is_error else message, file=sys.stderr, flush=True)


def _pass_on(message: str) -> None:
    """A shell reports only the last command's status, so the failure itself goes down the pipe."""
    if not sys.stdout.isatty():
        from zhtk.io.failure import failure_line
        from zhtk.text.masking.identifiers import masked

        with suppress(OSError):
            sys.stdout.buffer.write(failure_line(printable(masked(message))))
            sys.stdout.buffer.flush()
