from zhtk.commands.base import INPUT, OUTPUT, Arguments, Command, reader, writer
from zhtk.io.writer import format_of


def _run(arguments: Arguments) -> None:
    source = reader(arguments, needs_text=format_of(arguments["output"], arguments["to"]) == "fasttext")
    sink = writer(arguments)
    sink.write(source.map(sink.pack))


COMMAND = Command(
    _run,
    """Rewrite rows as JSONL, CSV, TSV, a workbook or fastText lines. JSONL calls the text and the label `text`
    and `label`; tables keep your column names.""",
    "zhtk convert 工单.xlsx -o tickets.jsonl\nzhtk seg tickets.jsonl | zhtk convert --to fasttext",
    (*OUTPUT, *INPUT),
    writes_records=True,
)
