"""The options that several commands take."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from typer import Argument, Option

from zhtk.core.labels import listed
from zhtk.core.rows import Record
from zhtk.io import READ_FORMATS, MatrixFormat, ReadFormat, WriteFormat
from zhtk.io.batch import BlankLabels, Columns, Needs, ReadOptions, as_names
from zhtk.io.reader import Reader
from zhtk.io.writer import Writer, format_of

INPUT_PANEL = "Input, where the guess is wrong"

Files = Annotated[list[str] | None, Argument(metavar="FILE", help="files or folders to read; stdin if there are none")]
Jobs = Annotated[
    int | None,
    Option(
        "--jobs",
        "-j",
        metavar="N",
        min=1,
        max=256,
        help="processes to use on large input; by default all cores, if that helps",
    ),
]
AsJson = Annotated[bool, Option("--json", help="print JSON even on a terminal")]
Seed = Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="seed of every random choice")]
Device = Annotated[Literal["auto", "cpu", "cuda", "mps"], Option(help="auto takes CUDA, then MPS, then the CPU")]
ModelFile = Annotated[str | None, Option("--model", "-m", metavar="FILE", help="the model file")]
Texts = Annotated[list[str] | None, Option("--text", metavar="TEXT", help="a text, in place of files; repeats")]
Parameters = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="a parameter of the kind; repeats")]
Threshold = Annotated[
    float | None,
    Option(metavar="P", min=0, max=1, help="predict nothing when the score is below P; for each class, if multi-label"),
]
Lang = Annotated[Literal["en", "zh"] | None, Option(help="the report's language; by default that of your locale")]
To = Annotated[
    WriteFormat | None, Option(metavar="FORMAT", help="the output's format: jsonl, csv, tsv, xlsx, fasttext")
]


def _input(*flags: str, help: str, metavar: str | None = None) -> Any:
    return Option(*flags, help=help, metavar=metavar, rich_help_panel=INPUT_PANEL)


@dataclass(frozen=True)
class Input:
    files: Files = None
    text_field: Annotated[
        list[str] | None, _input(metavar="NAME", help="the text's column: a name, a number or a dotted path; repeats")
    ] = None
    label_field: Annotated[
        list[str] | None, _input(metavar="NAME", help="the label's column; repeats, for levels or 0/1 columns")
    ] = None
    label_sep: Annotated[
        str | None, _input(metavar="MARK", help="the mark between several labels in one cell; '' for none")
    ] = None
    blank_labels: Annotated[
        BlankLabels | None, _input(help="what a blank label means: none of the classes, or not labelled yet")
    ] = None
    sep: Annotated[str | None, _input(metavar="MARK", help="the mark between a table's cells, or tab or space")] = None
    format: Annotated[
        ReadFormat | None, _input("--from", metavar="FORMAT", help=f"the format: {', '.join(READ_FORMATS)}")
    ] = None
    encoding: Annotated[
        str | None, _input(metavar="NAME", help="the encoding, such as gbk, if it is detected wrongly")
    ] = None
    sheet: Annotated[
        list[str] | None, _input(metavar="NAME", help="a workbook's sheet, by name or number; repeats")
    ] = None
    header: Annotated[Literal["yes", "no"] | None, _input(help="whether a table's first row names its columns")] = None
    on_error: Annotated[Literal["stop", "skip"], _input(help="what to do at a bad row")] = "stop"

    def reader(self, needs: Needs | None = None, remembered: Columns | None = None) -> Reader:
        """Return the reader of these files. `remembered` is the columns that a model was trained from."""
        options = ReadOptions(
            format=self.format,
            encoding=self.encoding,
            separator=self.sep,
            sheets=as_names(self.sheet),
            header=None if self.header is None else self.header == "yes",
            text_field=as_names(self.text_field),
            label_field=as_names(self.label_field),
            label_sep=self.label_sep,
            blank_labels=self.blank_labels,
            skip_bad_rows=self.on_error == "skip",
            remembered=remembered,
            needs=needs or Needs(),
        )
        return Reader(self.files or [], options)

    def rows_to_score(self, path: str, columns: Columns) -> list[Record]:
        """Of another file, which may use the training file's column names, or the usual ones."""
        other = replace(self, files=[path], text_field=None, label_field=None)
        batches = other.reader(Needs(labels=True), columns)
        return [record for batch in batches for record in batch.records]

    def as_words(self) -> list[str]:
        """For a command line that reads the same rows."""
        given = {name: value for name, value in vars(self).items() if value != getattr(Input, name) and name != "files"}
        flags = {name: "from" if name == "format" else name.replace("_", "-") for name in given}
        return [
            *(self.files or []),
            *(f"--{flags[name]}={one}" for name, value in given.items() for one in listed(value)),
        ]


@dataclass(frozen=True)
class Destination:
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="write here; the extension sets the format")
    ] = None
    to: str | None = None

    @property
    def format(self) -> str:
        return format_of(self.output, self.to)

    def writer(self, is_rewrite: bool = True, only_adds_fields: bool = False) -> Writer:
        """`is_rewrite` says that the command writes back all that it reads."""
        return Writer(self.output, self.to, is_rewrite=is_rewrite, only_adds_fields=only_adds_fields)


@dataclass(frozen=True)
class Output(Destination):
    to: To = None


@dataclass(frozen=True)
class StepOutput(Destination):
    to: Annotated[
        Literal[WriteFormat, MatrixFormat] | None,
        Option(
            metavar="FORMAT", help="the output's format: jsonl, csv, tsv, xlsx, fasttext; for vectors, npz, svmlight"
        ),
    ] = None


@dataclass(frozen=True)
class ManyFiles:
    out_dir: Annotated[
        str | None, Option(metavar="FOLDER", help="write one file here for each input file; run again to resume")
    ] = None
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="with --out-dir: run on this Dask cluster, whose workers see the same files"),
    ] = None

    @property
    def is_asked_for(self) -> bool:
        return bool(self.out_dir or self.scheduler)
