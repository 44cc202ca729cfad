import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from zhtk.commands.base import (
    DEVICE,
    INPUT,
    JOBS,
    MANY_FILES,
    MODEL_FILE,
    OUTPUT,
    Arguments,
    Command,
    jobs,
    load_model,
    reader,
    stream_each_file,
    writer,
)
from zhtk.errors import DataError, UsageError
from zhtk.io.batch import Batch, ReadOptions
from zhtk.io.digests import file_digest
from zhtk.io.records import as_batch
from zhtk.io.writer import Packed, Writer
from zhtk.models.answers import no_answer
from zhtk.models.model import Model
from zhtk.options import Option
from zhtk.rows import Record

TEXT = Option("text", "a text, in place of files; repeats", metavar="TEXT", repeat=True)


def typed_rows(arguments: Arguments, model: Model) -> list[Batch]:
    """The rows of --text, if there are any."""
    if arguments["text"] and arguments["files"]:
        raise UsageError("give --text or files, not both. A text with spaces needs quotes")
    for path in arguments["files"]:
        if path != "-" and not os.path.exists(path) and not re.search(r"\.[a-zA-Z]\w*$|/", path):
            raise DataError(f"cannot read {path}: no such file. To classify these words, put --text before them")
    return [as_batch(arguments["text"], ReadOptions(label_sep=model.columns.label_sep))] if arguments["text"] else []


def _run(arguments: Arguments) -> None:
    model = load_model(arguments)
    annotate = partial(model.annotate, top=arguments["top"] or 0, threshold=arguments["threshold"])
    typed = typed_rows(arguments, model)
    source = reader(arguments, remembered=model.columns, needs_fields=tuple(model.own_fields or ["text"]))
    if arguments["out_dir"] or arguments["scheduler"]:
        signature = [file_digest(arguments["model"]), arguments["top"], arguments["threshold"]]
        stream_each_file(source, annotate, signature, arguments)
    elif typed:
        sink = writer(arguments)
        sink.write(sink.edit_and_pack(annotate, batch) for batch in typed)
    else:
        sink = writer(arguments)
        is_live = not sink.path and sink.format == "jsonl"
        source.options = replace(source.options, answers_at_once=not sink.path, answers_each_line=is_live)
        sink.write(source.map(partial(_reply, annotate, arguments["top"], sink), jobs(arguments)))


def _reply(annotate: Callable[[list[Record]], None], top: int, sink: Writer, batch: Batch) -> Packed:
    annotate(batch.records)
    if batch.is_conversation:
        batch = batch.with_added({line: no_answer(f"line {line}: {cause}", top) for line, cause, _ in batch.problems})
    return sink.pack(batch)


COMMAND = Command(
    _run,
    """Add `pred` and its probability, `score`, to each row. The model replays its own steps from the original
    text. `pred` is null, with a `reason`, below the threshold or when the model knows nothing in the text.""",
    "zhtk predict -m linear.zhtk --text '你好，请问增值税发票丢了怎么办？' --top 3\n"
    "zhtk predict -m linear.zhtk 工单.xlsx -o 结果.xlsx",
    (
        MODEL_FILE,
        DEVICE,
        TEXT,
        Option("top", "also list the K likeliest classes", int, metavar="K", least=1),
        Option(
            "threshold",
            "predict nothing when the score is below P; for each class, if multi-label",
            float,
            metavar="P",
            most=1,
        ),
        *OUTPUT,
        *MANY_FILES,
        JOBS,
        *INPUT,
    ),
    writes_records=True,
)
