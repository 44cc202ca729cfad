"""Defines `zhtk convert`, which rewrites rows in another format."""

from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import Input, Output
from zhtk.io.batch import Needs


@command("zhtk convert 工单.xlsx -o tickets.jsonl\nzhtk seg tickets.jsonl | zhtk convert --to fasttext")
def convert(output: Output, rows_in: Input) -> None:
    """Rewrite rows as JSONL, CSV, TSV, an Excel workbook or fastText lines.

    In JSONL, the text and the label are named `text` and `label`. Tables keep your own column names.
    """
    source = rows_in.reader(Needs(text=output.format == "fasttext", reports_columns=True))
    sink = output.writer()
    sink.write(source.map(sink.pack))
