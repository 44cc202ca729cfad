"""Reads files or stdin, in any format, as batches of checked records. Every command reads its rows here."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from zhtk.core.errors import DataError, UpstreamError, UsageError, plural, unknown_name_error
from zhtk.core.rows import Record
from zhtk.io import READ_FORMATS
from zhtk.io.batch import LABEL_BEFORE_FIELD, Batch, Chunk, Problem, ReadOptions, as_names, describe_line
from zhtk.io.files.input_guard import protect_input
from zhtk.io.files.system_files import without_system_files
from zhtk.io.formats.opening import STDIN, path_chunks
from zhtk.io.garbled import check_not_garbled
from zhtk.io.left_out import LeftOut, LeftOutCounts
from zhtk.io.records import normalise_in_place
from zhtk.io.reviews.files import may_hold_reviews
from zhtk.runtime.memory import gc_disabled
from zhtk.runtime.notes import note, note_handler
from zhtk.runtime.parallel import ordered_map

Result = TypeVar("Result")

_MAX_BAD_ROWS_SHOWN = 5  # in the note about skipped rows
_ROWS_HELD = 50_000  # this many rows of a pipe or folder are held back, in case a review sheet follows them


class _ChunkOutcome(NamedTuple, Generic[Result]):
    """Holds a task's result for one batch, and everything that the main process must report about that batch."""

    result: Result
    source: str
    rows: int  # how many rows the task handled
    problems: list[Problem]
    notes: list[str]
    reviewed_rows: int  # how many rows came from a review sheet
    left_out: dict[LeftOut, list[int]]


class Reader:
    """Reads the given files and folders in order, or stdin if there are none.

    Iterate over it to get the batches, or call `map` to process them in parallel.
    """

    def __init__(self, paths: Sequence[str], options: ReadOptions) -> None:
        self.paths = without_system_files(paths) or [STDIN]
        self.options = options
        try:
            "1".encode(options.encoding or "utf-8")
        except LookupError:
            raise UsageError(f"unknown encoding '{options.encoding}'. Try utf-8, gbk, big5 or utf-16") from None
        if options.format and options.format not in READ_FORMATS:
            raise unknown_name_error("format", options.format, READ_FORMATS)
        for path in self.paths:
            if path == STDIN and sys.stdin is None:
                raise UsageError("stdin is closed. Give a file")
            if path != STDIN and not os.path.exists(path):
                raise DataError(f"cannot read {path}: no such file")
            protect_input(sys.stdin.fileno() if path == STDIN else path, may_be_rewritten=True)

    @property
    def reads_pipe(self) -> bool:
        """Return whether some rows come from another program, and not from a named file or folder."""
        return any(path == STDIN or not (os.path.isfile(path) or os.path.isdir(path)) for path in self.paths)

    def __iter__(self) -> Iterator[Batch]:
        return self.map(_unchanged)

    def map(self, task: Callable[[Batch], Result], jobs: int | None = 1) -> Iterator[Result]:
        """Yield `task(batch)` for each batch, in order, using up to `jobs` processes.

        A bad row raises an error, unless the options say to skip it. The rows before the bad row are still processed.
        """
        rows = skipped = reviewed_rows = 0
        examples: list[str] = []
        left_out = LeftOutCounts()
        with closing(ordered_map(partial(_run_task, task, self.options), self._merged_chunks(), jobs)) as outcomes:
            for outcome in outcomes:
                for message in outcome.notes:
                    note(message)
                left_out.add(outcome.source, outcome.left_out)
                yield outcome.result
                rows += outcome.rows
                reviewed_rows += outcome.reviewed_rows
                for problem in outcome.problems:
                    if problem.upstream:
                        raise UpstreamError(problem.cause)
                    where = describe_line(outcome.source, problem.line)
                    if not self.options.skip_bad_rows:
                        raise DataError(f"{where}: {problem.cause}. To pass over bad rows, add --on-error skip")
                    skipped += 1
                    protect_input(outcome.source)
                    if len(examples) < _MAX_BAD_ROWS_SHOWN:
                        examples.append(f"\n  {where}: {problem.cause}")
        left_out.report()
        if 0 < reviewed_rows < rows and not self.options.needs.keeps_column_names:
            self._report_unmerged_reviews(reviewed_rows)
        if skipped:
            _report_skipped(skipped, examples, has_good_rows=rows > 0)

    def _report_unmerged_reviews(self, reviewed_rows: int) -> None:
        """Warn that some reviewed rows were not merged. This is an error if the command uses the labels."""
        message = (
            f"the input has {plural(reviewed_rows, 'reviewed row')} that came too late to replace the originals. "
            "Give the review sheets as files of their own, beside the other rows"
        )
        if self.options.needs.labels:
            raise DataError(message)
        note(message)

    def _merged_chunks(self) -> Iterator[Chunk]:
        """Return the chunks, with review sheets merged into the other rows. Input with no review sheet is streamed."""
        chunks: Iterator[Chunk] = (partial(_parse_and_normalise, chunk, self.options) for chunk in self._chunks())
        files = [path for path in self.paths if path != STDIN and os.path.isfile(path)]
        if self.options.needs.keeps_column_names:
            return chunks
        if any(map(may_hold_reviews, files)):
            max_rows = None
        elif self.options.needs.labels and len(files) < len(self.paths):
            max_rows = (
                _ROWS_HELD  # this delays nothing, as a command that needs labels reads all its input before it answers
            )
        else:
            return chunks
        from zhtk.io.reviews.chunks import merged_chunks

        return merged_chunks(chunks, max_rows, stops_at_bad_row=not self.options.skip_bad_rows)

    def _chunks(self) -> Iterator[Chunk]:
        for path in self.paths:
            if path == STDIN and sys.stdin.isatty():
                end = "Ctrl-Z and Enter" if os.name == "nt" else "Ctrl-D"
                note(
                    f"no file was given: waiting for text or JSON, one row per line, from the keyboard. End with {end}"
                )
            yield from path_chunks(path, self.options)


@gc_disabled()
def read(path: str | os.PathLike[str], **options: Any) -> list[Record]:
    """Return the records of a file or folder, in any format that zhtk reads.

    The options are the same as on the command line: `text_field`, `label_field` and `sheet` (each one name or a list),
    `label_sep`, `blank_labels`, `sep`, `format`, `encoding` and `header`.
    """
    options["separator"] = options.pop("sep", None)
    options["sheets"] = options.pop("sheet", None)
    options |= {name: as_names(options.get(name)) for name in ("text_field", "label_field", "sheets")}
    return [record for batch in Reader([os.fspath(path)], ReadOptions(**options)) for record in batch.records]


def _report_skipped(skipped: int, examples: list[str], has_good_rows: bool) -> None:
    """Say how many bad rows were skipped, with some examples. Raise an error if no row was left."""
    details = "".join(examples)
    if skipped > len(examples):
        details += f"\n  and {skipped - len(examples):,} more"
    if not has_good_rows:
        raise DataError(f"every row is bad, so there is nothing to work on:{details}")
    note(f"skipped {plural(skipped, 'bad row')}:{details}")


def _unchanged(batch: Batch) -> Batch:
    return batch


def _parse_and_normalise(chunk: Chunk, options: ReadOptions) -> Batch:
    return normalise_in_place(chunk(), options)


def _run_task(task: Callable[[Batch], Result], options: ReadOptions, chunk: Chunk) -> _ChunkOutcome[Result]:
    """Parse a chunk, and run the task on its rows up to the first fatal problem. This may run in a worker process."""
    notes: dict[str, None] = {}  # an ordered set
    with note_handler(notes.setdefault):
        batch = chunk()
        problems = sorted(batch.problems)
        fatal = next((problem for problem in problems if problem.upstream or not options.skip_bad_rows), None)
        if fatal:
            batch = batch.select([position for position, line in enumerate(batch.lines) if line < fatal.line])
        batch = replace(batch, problems=[problem for problem in problems if not fatal or problem < fatal])
        if options.needs.text:
            check_not_garbled(batch)
        rows = len(batch.records) + (len(batch.problems) if batch.is_conversation else 0)
        reviewed_rows = len([record for record in batch.records if LABEL_BEFORE_FIELD in record])
        result = task(batch)
    return _ChunkOutcome(
        result=result,
        source=batch.origin,
        rows=rows,
        problems=problems,
        notes=list(notes),
        reviewed_rows=reviewed_rows,
        left_out=batch.left_out,
    )
