"""The one reader: files or stdin in, batches of checked records out."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from zhtk.errors import DataError, UpstreamError, UsageError, plural
from zhtk.io.batch import Batch, Chunk, Problem, ReadOptions, place
from zhtk.io.formats import STDIN, extension, file_chunks
from zhtk.io.records import conform
from zhtk.lazy import resolve
from zhtk.notes import listening, note
from zhtk.parallel import ordered_map
from zhtk.rows import Record

Result = TypeVar("Result")

_PLACES_SHOWN = 5


class _Outcome(NamedTuple, Generic[Result]):
    result: Result
    source: str
    problems: list[Problem]
    notes: list[str]


class Reader:
    def __init__(self, paths: Sequence[str], options: ReadOptions) -> None:
        self.paths = list(paths) or [STDIN]
        self.options = options
        try:
            "1".encode(options.encoding or "utf-8")
        except LookupError:
            raise UsageError(f"unknown encoding '{options.encoding}'. Try utf-8, gbk, big5 or utf-16") from None
        for path in self.paths:
            if path == STDIN and sys.stdin is None:
                raise UsageError("stdin is closed. Give a file")
            if path != STDIN and not os.path.exists(path):
                raise DataError(f"cannot read {path}: no such file")

    def __iter__(self) -> Iterator[Batch]:
        return self.map(_unchanged)

    def map(self, task: Callable[[Batch], Result], jobs: int = 1) -> Iterator[Result]:
        """The task's result for each batch, in order. Rows before a bad one still get theirs."""
        skipped = 0
        places: list[str] = []
        with closing(ordered_map(partial(_process, task, self.options), self._chunks(), jobs)) as outcomes:
            for outcome in outcomes:
                for message in outcome.notes:
                    note(message)
                yield outcome.result
                for problem in outcome.problems:
                    if problem.upstream:
                        raise UpstreamError(problem.cause)
                    where = place(outcome.source, problem.line)
                    if not self.options.skip_bad_rows:
                        raise DataError(f"{where}: {problem.cause}. To pass over bad rows, add --on-error skip")
                    skipped += 1
                    if len(places) < _PLACES_SHOWN:
                        places.append(f"\n  {where}: {problem.cause}")
        if skipped:
            rest = f"\n  and {skipped - len(places):,} more" if skipped > len(places) else ""
            note(f"skipped {plural(skipped, 'bad row')}:{''.join(places)}{rest}")

    def _chunks(self) -> Iterator[Chunk]:
        for path in self.paths:
            if path == STDIN and sys.stdin.isatty():
                end = "Ctrl-Z and Enter" if os.name == "nt" else "Ctrl-D"
                note(f"no file was given: waiting for text or JSON, a row a line, from the keyboard. End with {end}")
            if path != STDIN and os.path.isdir(path):
                from zhtk.io.folder import folder_chunks

                yield from folder_chunks(path, self.options)
            else:
                yield from file_chunks(path, self.options)

    def protect(self, output: str | None, others: Sequence[str | None] = (), may_be_input: bool = False) -> None:
        """Refuse an output that would replace an input with something else."""
        if not output or not os.path.isfile(output):
            return
        for path in [*self.paths, *others]:
            if path and path != STDIN and os.path.exists(path) and os.path.samefile(output, path):
                if not may_be_input or path in others:
                    raise UsageError(f"{output} is an input, and writing there would lose it. Choose another name")
                if extension(path) == ".xlsx" and resolve("io.workbook:sheet_count")(path) > 1:
                    raise UsageError(f"{output} has other sheets, which writing there would lose. Choose another name")


def read(path: str | os.PathLike[str], **options: Any) -> list[Record]:
    """The records of a file or folder in any format.

    Options: text_field, label_field, label_sep, format, encoding, sheet, header.
    """
    return [record for batch in Reader([os.fspath(path)], ReadOptions(**options)) for record in batch.records]


def _unchanged(batch: Batch) -> Batch:
    return batch


def _process(task: Callable[[Batch], Result], options: ReadOptions, chunk: Chunk) -> _Outcome[Result]:
    notes: dict[str, None] = {}
    with listening(notes.setdefault):
        batch = chunk()
        conform(batch, options)
        problems = sorted(batch.problems)
        if fatal := [problem for problem in problems if problem.upstream or not options.skip_bad_rows]:
            batch.keep([position for position, line in enumerate(batch.lines) if line < fatal[0].line])
        return _Outcome(task(batch), batch.source, problems, list(notes))
