import sys
from collections.abc import Iterator
from functools import partial
from itertools import chain

from zhtk.commands.base import (
    DEVICE,
    INPUT,
    JOBS,
    JSON,
    MODEL_FILE,
    OUTPUT,
    Arguments,
    Command,
    jobs,
    load_model,
    reader,
    report,
    writer,
)
from zhtk.commands.predict import TEXT, typed_rows
from zhtk.errors import unknown
from zhtk.explore.explain import Explainer
from zhtk.io.batch import Batch
from zhtk.labels import class_name, one_spelling
from zhtk.options import Option


def _run(arguments: Arguments) -> None:
    model = load_model(arguments)
    explainer, names, wanted = Explainer(model), model.class_names, class_name(arguments["label"])
    wanted = wanted and (one_spelling([(wanted,)], names)[0] or ())[0]
    if wanted and wanted not in names:
        raise unknown("class", wanted, names)
    annotate = partial(explainer.annotate, towards=names.index(wanted) if wanted else None)
    typed, source = typed_rows(arguments, model), reader(arguments, remembered=model.columns, answers_at_once=True)
    sink = writer(arguments)
    has_no_text = not typed and not arguments["files"] and (arguments["classes"] or sys.stdin.isatty())
    rows = 0
    if has_no_text:
        pass
    elif sys.stdout.isatty() and not (arguments["json"] or arguments["output"] or arguments["to"]):
        batches: Iterator[Batch] = iter(typed or source)
        for batch in batches:
            annotate(batch.records)
            report(batch.records, "explanations:texts", arguments)
            rows += len(batch.records)
    else:
        task = partial(sink.edit_and_pack, annotate)
        packs = iter(map(task, typed) if typed else source.map(task, jobs(arguments)))
        first = next(packs, None)
        rows = sink.write(chain([first], packs)) if first else 0
    if not rows and not arguments["files"]:
        found = explainer.strongest(arguments["top"])
        found = [one for name, one in zip(names, found, strict=True) if wanted in (None, name)]
        if arguments["output"] or arguments["to"]:
            sink.write([sink.pack(Batch("the classes", found, range(len(found))))])
        else:
            report(found, "explanations:classes", arguments)


COMMAND = Command(
    _run,
    """Show which words pushed each text towards its class: in colour on a terminal, else as `explanation` in JSON.
    Linear kinds give exact shares of the score; for the rest, each word is left out in turn. With no text, show
    each class's strongest words.""",
    "zhtk explain -m linear.zhtk --text '你好，请问增值税发票丢了怎么办？'\nzhtk explain -m linear.zhtk",
    (
        MODEL_FILE,
        TEXT,
        Option("label", "explain towards this class, not the predicted one", metavar="LABEL"),
        Option("classes", "show each class's strongest words, without reading stdin", bool, False),
        Option("top", "how many words to show for each class", int, 10, least=1),
        DEVICE,
        JSON,
        *OUTPUT,
        JOBS,
        *INPUT,
    ),
    writes_records=True,
)
