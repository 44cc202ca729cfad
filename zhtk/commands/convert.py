from zhtk.commands.base import INPUT, OUTPUT, Arguments, Command, reader, writer


def _run(arguments: Arguments) -> None:
    sink = writer(arguments)
    sink.write(reader(arguments, needs_text=sink.format == "fasttext").map(sink.pack))


COMMAND = Command(
    _run,
    """Rewrite rows as JSONL, CSV, TSV, a workbook or fastText lines. JSONL calls the text and the label `text`
    and `label`; tables keep your column names.""",
    "zhtk convert 工单.xlsx -o tickets.jsonl\nzhtk seg tickets.jsonl | zhtk convert --to fasttext",
    (*OUTPUT, *INPUT),
    writes_records=True,
)
