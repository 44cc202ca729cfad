from functools import partial

from zhtk.commands.base import (
    DEVICE,
    INPUT,
    JOBS,
    MODEL_FILE,
    OUTPUT,
    Arguments,
    Command,
    edit_and_pack,
    load_model,
    reader,
    stream,
    writer,
)
from zhtk.errors import UsageError
from zhtk.io.batch import ReadOptions
from zhtk.io.records import as_batch
from zhtk.options import Option


def _run(arguments: Arguments) -> None:
    if not arguments["model"]:
        raise UsageError("give the model file with -m, as in: zhtk predict -m linear.zhtk --text '…'")
    if arguments["text"] and arguments["files"]:
        raise UsageError("give --text or files, not both. A text with spaces needs quotes")
    model = load_model(arguments)
    annotate = partial(model.annotate, top=arguments["top"] or 0, threshold=arguments["threshold"] or 0)
    source = reader(arguments, remembered=model.fields)
    if arguments["text"]:
        sink = writer(arguments, source, [arguments["model"]])
        sink.write([edit_and_pack(annotate, sink, as_batch(arguments["text"], ReadOptions()))])
    else:
        stream(source, annotate, arguments, [arguments["model"]])


COMMAND = Command(
    _run,
    """Add `pred` and its probability, `score`, to each row. The model replays its own steps from the original
    text. `pred` is null, with a `reason`, below the threshold or when the model knows nothing in the text.""",
    "zhtk predict -m linear.zhtk --text '你好，请问增值税发票丢了怎么办？' --top 3\n"
    "zhtk predict -m linear.zhtk 工单.xlsx -o 结果.xlsx",
    (
        MODEL_FILE,
        DEVICE,
        Option("text", "a text to classify, in place of files; repeats", metavar="TEXT", repeat=True),
        Option("top", "also list the K likeliest classes", int, metavar="K", least=1),
        Option("threshold", "predict nothing when the score is below P", float, metavar="P", most=1),
        *OUTPUT,
        JOBS,
        *INPUT,
    ),
    writes_records=True,
)
