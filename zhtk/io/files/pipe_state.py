"""What a stream of plain JSONL cannot say: which files it came from, and whether its writer lived to the end.

A command that writes to a pipe keeps a mark, a small file named after that pipe, and one for each pipe further down
the line. A reader looks at its pipe's mark when its input ends. Only Linux gives pipes such names and shows who reads
them; elsewhere nothing here has any effect.
"""

import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from zhtk.io.files.input_guard import PipedContent

# Each line of a mark is a process id, one of these events, and its detail.
_STARTED, _READ, _PIPED, _ENDED, _FAILED = "started", "read", "piped", "ended", "failed"
_DIRECT = "direct"
_SECONDS_TO_DIE = 0.3  # for the system to close a killed process's other files, once it has closed its pipe
_STALE_SECONDS = 24 * 3600
_NAMED_DESCRIPTOR = re.compile(rb"/(?:dev|proc/self)/fd/(\d+)")  # what a shell passes for <(...) and >(...)


class Upstream(NamedTuple):
    sources: list[tuple[int, int]]  # the device and inode of each file that was read
    piped: list[PipedContent]  # what other programs sent to the earlier commands
    failure: str | None


class _Process(NamedTuple):
    """A running program, and the pipes that its command line connects it to."""

    is_zhtk: bool
    inputs: set[str]
    outputs: set[str]


class Marks:
    """One command's marks, on the pipe that its stdout is and on those after it."""

    def __init__(self, command: str) -> None:
        self._command = command
        self._files: dict[str, int] = {}  # by pipe
        self._own_pipe = _pipe_of("self", 1)
        if self._own_pipe and _folder():
            _remove_stale_marks()
            self._spread()

    def add_source(self, identity: tuple[int, int]) -> None:
        self._write(_READ, "{} {}".format(*identity))

    def add_piped_content(self, content: PipedContent) -> None:
        self._write(_PIPED, f"{content.pipe} {content.size} {content.checksum}")

    def end(self, failure: str | None) -> None:
        if not self._files:
            return
        if failure:
            self._spread()  # a slow shell may not have started the later commands at first
        self._write(_FAILED if failure else _ENDED, " ".join((failure or "").split()))
        awaited = {pipe for process in _pipe_readers() if process.is_zhtk for pipe in process.inputs}
        if failure:  # behind `grep` the mark is the only sign of it, and its reader may not have started yet
            awaited |= self._files.keys() - {self._own_pipe}
        for pipe, file in self._files.items():
            # The reader removes the mark. If none will, and no other writer is at work, this does.
            if pipe not in awaited and not _unfinished(_events(file)):
                with suppress(OSError):
                    os.unlink(_path(pipe))
            os.close(file)
        self._files.clear()

    def _spread(self) -> None:
        """`grep` and its like pass on no failure, so the pipes behind them are marked too."""
        import fcntl

        readers, pipes = list(_pipe_readers()), [self._own_pipe]
        for pipe in pipes:
            outputs = {output for process in readers if pipe in process.inputs for output in process.outputs}
            pipes += outputs.difference(pipes)
        for pipe in filter(None, pipes):
            if pipe in self._files:
                continue
            with suppress(OSError):
                file = os.open(_path(pipe), os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
                fcntl.flock(file, fcntl.LOCK_SH)  # held for as long as this process lives
                distance = _DIRECT if pipe == self._own_pipe else "distant"
                os.write(file, _line(_STARTED, f"{distance} {self._command}"))
                self._files[pipe] = file

    def _write(self, event: str, detail: str) -> None:
        for pipe, file in self._files.items():
            try:
                os.write(file, _line(event, detail))
            except OSError:  # a mark that cannot be finished would raise a false alarm
                with suppress(OSError):
                    os.unlink(_path(pipe))


def read_mark(descriptor: int) -> Upstream:
    """For a reader whose input has ended. It removes the mark."""
    pipe = _pipe_of("self", descriptor)
    try:
        if not pipe or not _folder():
            raise FileNotFoundError
        file = os.open(_path(pipe), os.O_RDONLY)
    except OSError:
        return Upstream([], [], None)
    try:
        # Behind `head`, the input ends while the writer lives on. A direct writer that has not ended is dead.
        deadline = time.monotonic() + _SECONDS_TO_DIE
        while True:
            all_are_gone = _is_unlocked(file)
            events = _events(file)
            unfinished = _unfinished(events)
            dead = [command for distance, command in unfinished if all_are_gone or distance == _DIRECT]
            if dead or not unfinished or time.monotonic() > deadline:
                break
            time.sleep(0.005)
    finally:
        os.close(file)
        discard_mark(descriptor)
    failures = [detail for _, event, detail in events if event == _FAILED]
    failures += [f"{command} was killed, perhaps for lack of memory" for command in dead]
    identities = (detail.split() for _, event, detail in events if event == _READ)
    sources = [(int(device), int(inode)) for device, inode in identities]
    contents = (detail.split() for _, event, detail in events if event == _PIPED)
    piped = [PipedContent(name, int(size), int(checksum)) for name, size, checksum in contents]
    return Upstream(sources, piped, next(iter(failures), None))


def has_mark(descriptor: int) -> bool:
    """Return whether a zhtk command writes to this pipe, or to an earlier one in the same line."""
    pipe = _pipe_of("self", descriptor)
    return bool(pipe and _folder() and os.path.exists(_path(pipe)))


def discard_mark(descriptor: int) -> None:
    if (pipe := _pipe_of("self", descriptor)) and _folder():
        with suppress(OSError):
            os.unlink(_path(pipe))


def _line(event: str, detail: str) -> bytes:
    return f"{os.getpid()} {event} {detail}\n".encode(errors="replace")


def _events(file: int) -> list[list[str]]:
    lines = os.pread(file, os.fstat(file).st_size, 0).decode(errors="replace").split("\n")
    return [line.split(" ", 2) for line in lines[:-1]]


def _unfinished(events: list[list[str]]) -> list[list[str]]:
    """The distance and name of each command that has started and not ended."""
    finished = {process for process, event, _ in events if event in (_ENDED, _FAILED)}
    return [detail.split(" ", 1) for process, event, detail in events if event == _STARTED and process not in finished]


def _is_unlocked(file: int) -> bool:
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    fcntl.flock(file, fcntl.LOCK_UN)
    return True


def _pipe_of(process: str, descriptor: int) -> str | None:
    """The number of an unnamed pipe. A named one has none: it keeps its identity from one run to the next."""
    with suppress(OSError):
        link = os.readlink(f"/proc/{process}/fd/{descriptor}")
        if link.startswith("pipe:["):
            return link[6:-1]
    return None


def _pipe_readers() -> Iterator[_Process]:
    """Yield each process that reads a pipe, in any process group: `timeout` and `setsid` start their own.

    Only stdin, stdout and the pipes that are named as arguments count. A script that captures a command's output
    holds its pipe too, but deals with a failure itself.
    """
    for process in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError):
            stdin, stdout = _pipe_of(process, 0), _pipe_of(process, 1)
            with open(f"/proc/{process}/cmdline", "rb", buffering=0) as file:
                command_line = file.read()
            inputs, outputs = {stdin} if stdin else set(), {stdout} if stdout else set()
            for descriptor in map(int, _NAMED_DESCRIPTOR.findall(command_line)):
                if pipe := _pipe_of(process, descriptor):
                    is_written = os.lstat(f"/proc/{process}/fd/{descriptor}").st_mode & stat.S_IWUSR
                    (outputs if is_written else inputs).add(pipe)
            if inputs:
                yield _Process(b"zhtk" in command_line, inputs, outputs)


def _path(pipe: str) -> str:
    return f"{_folder()}/{pipe}"


@cache
def _folder() -> str | None:
    """At a fixed place, since the commands of a pipe may differ in their environments. Numbers restart at each boot."""
    for parent in "/dev/shm", "/tmp":
        with suppress(OSError):
            with open("/proc/sys/kernel/random/boot_id", encoding="ascii") as file:
                folder = f"{parent}/zhtk-pipes-{os.getuid()}-{file.read(8)}"
            with suppress(FileExistsError):
                os.mkdir(folder, 0o700)
            status = os.lstat(folder)
            if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077:
                return folder
    return None


def _remove_stale_marks() -> None:
    """Those of killed commands that no zhtk was reading."""
    with suppress(OSError), os.scandir(_folder()) as entries:
        for entry in entries:
            if time.time() - entry.stat().st_mtime > _STALE_SECONDS:
                with open(entry.path, "rb") as file:
                    if _is_unlocked(file.fileno()):
                        os.unlink(entry.path)
