"""What a command is, and the options and output that commands share."""

import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from zhtk.errors import UsageError
from zhtk.io import READ_FORMATS, WRITE_FORMATS
from zhtk.io.batch import ReadOptions
from zhtk.io.formats import STDIN
from zhtk.io.jsonl import dumps
from zhtk.io.reader import Reader
from zhtk.io.writer import Writer, write_all
from zhtk.lazy import resolve
from zhtk.options import Option
from zhtk.parallel import cores
from zhtk.rows import Record

if TYPE_CHECKING:
    from zhtk.models.model import Model

Arguments = dict[str, Any]


class Positional(NamedTuple):
    key: str
    metavar: str
    help: str
    nargs: str | None = None
    choices: tuple[str, ...] = ()


FILES = Positional("files", "FILE", "files or folders to read; stdin if there are none", "*")


class Command(NamedTuple):
    run: Callable[[Arguments], None]
    description: str
    example: str
    options: tuple[Option, ...] = ()
    positionals: tuple[Positional, ...] = (FILES,)
    writes_records: bool = False


INPUT = (
    Option("text-field", "the text's column, by name or number", metavar="NAME"),
    Option("label-field", "the label's column, by name or number", metavar="NAME"),
    Option("label-sep", "the mark between several labels in one cell", metavar="MARK"),
    Option("from", f"the format: {', '.join(READ_FORMATS)}", choices=READ_FORMATS, metavar="FORMAT"),
    Option("encoding", "the encoding, such as gbk, if it is detected wrongly", metavar="NAME"),
    Option("sheet", "the workbook's sheet, by name or number", metavar="NAME"),
    Option("header", "whether a table's first row names its columns", choices=("yes", "no")),
    Option("on-error", "what to do at a bad row", default="stop", choices=("stop", "skip")),
)
TO = Option("to", f"the output's format: {', '.join(WRITE_FORMATS)}", choices=WRITE_FORMATS, metavar="FORMAT")
OUTPUT = (Option("output", "write here; the extension sets the format", metavar="FILE", short="o"), TO)
JOBS = Option("jobs", "processes to use on large input; all cores by default", int, short="j", least=1, most=256)
JSON = Option("json", "print JSON even on a terminal", bool, False)
SEED = Option("seed", "seed of every random choice", int, 0, most=2**32 - 1)
DEVICE = Option("device", "auto takes CUDA, then MPS, then the CPU", str, "auto", ("auto", "cpu", "cuda", "mps"))
SCHEDULER = Option("scheduler", "run on this Dask cluster", metavar="ADDRESS")
MANY_FILES = (
    Option("out-dir", "write one file here for each input file; run again to resume", metavar="FOLDER"),
    replace(SCHEDULER, help="with --out-dir: run on this Dask cluster, whose workers see the same files"),
)
MODEL_FILE = Option("model", "the model file", metavar="FILE", short="m")


def reader(arguments: Arguments, paths: list[str] | None = None, **needs: Any) -> Reader:
    options = ReadOptions(
        format=arguments["from"],
        encoding=arguments["encoding"],
        sheet=arguments["sheet"],
        header=arguments["header"] and arguments["header"] == "yes",
        text_field=arguments["text_field"],
        label_field=arguments["label_field"],
        label_sep=arguments["label_sep"],
        skip_bad_rows=arguments["on_error"] == "skip",
        **needs,
    )
    return Reader(arguments["files"] if paths is None else paths, options)


def writer(arguments: Arguments, is_rewrite: bool = True) -> Writer:
    return Writer(arguments["output"], arguments["to"], is_rewrite=is_rewrite)


def load_model(arguments: Arguments) -> "Model":
    from zhtk.models.model import load

    if not arguments["model"]:
        raise UsageError("give the model file with -m, as in: -m linear.zhtk")
    model = load(arguments["model"], arguments.get("device", "auto"))
    if model.uses_torch:
        arguments["jobs"] = 1
    return model


def jobs(arguments: Arguments) -> int:
    return int(arguments.get("jobs") or cores())


def stream(source: Reader, edit: Callable[[list[Record]], None], arguments: Arguments) -> None:
    """Edit each batch of records in place and write it, in order."""
    sink = writer(arguments)
    source.options = replace(source.options, answers_at_once=not sink.path)
    sink.write(source.map(partial(sink.edit_and_pack, edit), jobs(arguments)))


def stream_each_file(
    source: Reader, edit: Callable[[list[Record]], None], signature: Any, arguments: Arguments
) -> None:
    """For --out-dir. `signature` holds all that decides what `edit` does."""
    if not arguments["out_dir"] or arguments["output"] or not arguments["files"] or STDIN in arguments["files"]:
        raise UsageError("--scheduler needs --out-dir, which needs input files by name, and takes the place of -o")
    from zhtk.experiment.many_files import Job, run_on_files

    job = Job(edit, signature, source.options, arguments["to"] or "jsonl")
    with showing_progress():
        run_on_files(job, source.paths, arguments["out_dir"], jobs(arguments), arguments["scheduler"])


def report(result: Any, renderer: str, arguments: Arguments, on_stderr: bool = False) -> None:
    """Tables on a terminal, else JSON: one line, or one for each item of a list."""
    stream = sys.stderr if on_stderr else sys.stdout
    if stream.isatty() and not arguments["json"]:
        resolve("report.terminal:show")(resolve(f"report.{renderer}")(result), stream)
    elif on_stderr:
        write_all(stream.buffer, dumps(result) + b"\n")
    else:
        print_bytes(dumps(item) + b"\n" for item in (result if isinstance(result, list) else [result]))


def print_bytes(parts: Iterable[bytes]) -> None:
    with Writer().opened() as stdout:
        write_all(stdout, b"".join(parts))


def showing_progress() -> AbstractContextManager[None]:
    return resolve("report.progress:live_progress")() if sys.stderr.isatty() else nullcontext()
