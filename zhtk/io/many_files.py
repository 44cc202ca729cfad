"""Editing each file of a large corpus into a file of its own, side by side, and resuming file by file."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import orjson

from zhtk.core.errors import DataError, UpstreamError, UsageError, ZhtkError, plural
from zhtk.core.rows import Record
from zhtk.io.batch import ReadOptions
from zhtk.io.files.digests import code_digest, file_digest, library_versions
from zhtk.io.files.input_guard import check_output
from zhtk.io.reader import Reader
from zhtk.io.writer import Writer
from zhtk.runtime.executors import Lost, run_tasks
from zhtk.runtime.notes import listening, note, progress

_MARKS = ".zhtk"


@dataclass
class FileJob:
    edit: Callable[[list[Record]], None]
    signature: Any
    options: ReadOptions
    format: str
    edit_name: Callable[[str], str] = str  # for the names of columns and sheets
    only_adds_fields: bool = False  # so a workbook can be copied whole
    folder: Path = Path()
    scratch: Path = Path()
    processes: int = 1


class _File(NamedTuple):
    source: str
    name: str  # of its output, within the folder


class _Done(NamedTuple):
    rows: int | None  # None if it was done before
    notes: list[str]
    error: str | None = None


def run_on_files(job: FileJob, paths: Sequence[str], folder: str, jobs: int, scheduler: str | None) -> None:
    files = _name_outputs(paths, Path(folder), job.format)
    try:
        Path(folder, _MARKS).mkdir(parents=True, exist_ok=True)
        # Unfinished files lie here, so that even those of a killed worker are cleared away.
        scratch = TemporaryDirectory(dir=Path(folder, _MARKS).resolve(), ignore_cleanup_errors=True)
    except OSError as error:
        raise DataError(f"cannot write in {folder}: {error.strerror}") from None
    job = replace(job, folder=Path(folder).resolve(), scratch=Path(scratch.name))
    if scheduler:
        files = [file._replace(source=os.path.abspath(file.source)) for file in files]
    results: Any
    if scheduler or len(files) >= jobs > 1:
        results = run_tasks(_process, job, sorted(files, key=lambda f: -os.path.getsize(f.source)), jobs, scheduler)
    else:
        results = ((file, _process(replace(job, processes=jobs), file)) for file in files)
    outcomes: list[_Done] = []
    with scratch, closing(results):
        progress("files", 0, len(files))
        for file, done in results:
            outcomes.append(_Done(0, [], f"{file.source}: {done.cause}") if isinstance(done, Lost) else done)
            for message in outcomes[-1].notes:
                note(message)
            progress("files", len(outcomes), len(files))
    written = [done.rows for done in outcomes if done.rows is not None and not done.error]
    earlier = sum(done.rows is None for done in outcomes)
    kept = f"; {earlier:,} were done before" * bool(earlier)
    note(f"wrote {plural(sum(written), 'row')} to {plural(len(written), 'file')} in {folder}{kept}")
    if errors := sorted(done.error for done in outcomes if done.error):
        listed = "".join(f"\n  {error}" for error in errors)
        raise DataError(f"{len(errors):,} of {plural(len(files), 'file')} failed. Mend and run again:{listed}")


def _name_outputs(paths: Sequence[str], folder: Path, format: str) -> list[_File]:
    """Each keeps its place below the inputs' common folder. `a.csv` beside `a.jsonl` keeps its extension too."""
    sources = {os.path.abspath(path): path for path in paths}
    for path in paths:
        if not os.path.isfile(path):
            raise UsageError(f"--out-dir takes plain files, and {path} is not one. For a folder, give {path}/*")
    common = os.path.commonpath([os.path.dirname(path) for path in sources])
    wholes = {path: os.path.relpath(path, common) for path in sources}
    stems = {path: os.path.splitext(whole.removesuffix(".gz"))[0] for path, whole in wholes.items()}
    uses = Counter(stem.lower() for stem in stems.values())
    inputs = set(map(os.path.realpath, sources))
    files: dict[str, _File] = {}
    for path, stem in stems.items():
        packing = ".gz" * (path.endswith(".gz") and format != "xlsx")
        name = f"{stem if uses[stem.lower()] == 1 else wholes[path]}.{format}{packing}"
        if os.path.realpath(folder / name) in inputs:
            raise UsageError(f"{folder / name} is an input, and writing there would lose it. Choose another folder")
        check_output(str(folder / name))
        if name.lower() in files:
            raise UsageError(f"{sources[path]} and {files[name.lower()].source} would share an output. Rename one")
        files[name.lower()] = _File(sources[path], name)
    return list(files.values())


def _process(job: FileJob, file: _File) -> _Done:
    notes: dict[str, None] = {}
    try:
        with listening(notes.setdefault):
            return _Done(_write(job, file), list(notes))
    except UpstreamError as error:
        return _Done(0, list(notes), f"{file.source}: it ends in an earlier command's failure: {error}")
    except ZhtkError as error:
        return _Done(0, list(notes), str(error) if file.source in str(error) else f"{file.source}: {error}")
    except OSError as error:
        return _Done(0, list(notes), f"cannot write {job.folder / file.name}: {error.strerror}")


def _write(job: FileJob, file: _File) -> int | None:
    """A mark ties an output's contents to its input's and to the job, so only finished, current files are kept."""
    target, key = job.folder / file.name, sha256(os.fsencode(file.name)).hexdigest()[:24]
    mark = job.folder / _MARKS / key
    cause = [code_digest(), library_versions(), job.signature, repr(job.options), file_digest(file.source)]
    signature = sha256(orjson.dumps(cause)).hexdigest()
    with suppress(OSError, DataError):
        if mark.read_bytes() == f"{signature} {file_digest(str(target))}".encode():
            return None
    aside = str(job.scratch / f"{key}{target.suffix}")
    sink = Writer(aside, job.format, may_be_empty=True, only_adds_fields=job.only_adds_fields)
    sink.edit_name = job.edit_name
    rows = sink.write(Reader([file.source], job.options).map(partial(sink.edit_and_pack, job.edit), job.processes))
    mark.write_bytes(f"{signature} {file_digest(aside)}".encode())
    target.parent.mkdir(parents=True, exist_ok=True)
    os.replace(aside, target)
    return rows
