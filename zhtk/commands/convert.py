from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import Input, Output
from zhtk.io.batch import Needs


@command("zhtk convert 工单.xlsx -o tickets.jsonl\nzhtk seg tickets.jsonl | zhtk convert --to fasttext")
def convert(output: Output, rows_in: Input) -> None:
    """Rewrite rows as JSONL, CSV, TSV, a workbook or fastText lines. JSONL calls the text and the label `text`
    and `label`; tables keep your column names."""
    source = rows_in.reader(Needs(text=output.format == "fasttext", says_columns=True))
    sink = output.writer()
    sink.write(source.map(sink.pack))
