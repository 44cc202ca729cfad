import sys
from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Annotated

from typer import Option

from zhtk.analysis.explain import Explainer
from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import AsJson, Device, Input, Jobs, ModelFile, Output, Texts
from zhtk.commands.shared.printing import wants_table
from zhtk.commands.shared.saved_models import jobs_for, load_model, typed_rows
from zhtk.core.errors import unknown
from zhtk.core.labels import class_name, folded
from zhtk.core.rows import Record
from zhtk.io.batch import Batch, Needs
from zhtk.models.model import Model


@command("zhtk explain -m linear.zhtk --text '你好，请问增值税发票丢了怎么办？'\nzhtk explain -m linear.zhtk")
def explain(
    *,
    model_path: ModelFile = None,
    texts: Texts = None,
    label: Annotated[
        str | None, Option(metavar="LABEL", help="explain towards this class, not the predicted one")
    ] = None,
    classes: Annotated[
        bool, Option("--classes", help="show each class's strongest words, without reading stdin")
    ] = False,
    top: Annotated[int, Option(metavar="N", min=1, help="how many words to show for each class")] = 10,
    device: Device = "auto",
    as_json: AsJson = False,
    output: Output,
    jobs: Jobs = None,
    rows_in: Input,
) -> None:
    """Show which words pushed each text towards its class: in colour on a terminal, else as `explanation` in JSON.
    Linear kinds give exact shares of the score; for the rest, each word is left out in turn. With no text, show
    each class's strongest words."""
    model = load_model(model_path, device)
    explainer, towards, typed = Explainer(model), _class_number(model, label), typed_rows(texts, rows_in.files, model)
    add_explanations = partial(explainer.add_explanations, towards=towards)
    source, sink = rows_in.reader(Needs(answers_at_once=True), model.columns), output.writer()
    is_shown = wants_table(as_json) and not (output.output or output.to)
    rows = 0
    if typed or rows_in.files or not (classes or sys.stdin.isatty()):
        if is_shown:
            rows = sum(_edit_and_show(add_explanations, batch) for batch in typed or source)
        else:
            task = partial(sink.edit_and_pack, add_explanations)
            packs = iter(map(task, typed) if typed else source.map(task, jobs_for(model, jobs)))
            rows = sink.write(chain([first], packs)) if (first := next(packs, None)) else 0
    if rows or rows_in.files:
        return
    found = [one for at, one in enumerate(explainer.strongest(top)) if towards in (None, at)]
    if is_shown:
        from zhtk.report import explanations, terminal

        terminal.show(explanations.classes(found))
    else:
        sink.write([sink.pack(Batch("the classes", found, range(len(found))))])


def _class_number(model: Model, label: str | None) -> int | None:
    name, names = class_name(label), model.class_names
    if name is None:
        return None
    if name in names:
        return names.index(name)
    if folded(name) not in (spellings := list(map(folded, names))):
        raise unknown("class", name, names)
    return spellings.index(folded(name))


def _edit_and_show(add_explanations: Callable[[list[Record]], None], batch: Batch) -> int:
    from zhtk.report import explanations, terminal

    add_explanations(batch.records)
    terminal.show(explanations.texts(batch.records))
    return len(batch.records)
