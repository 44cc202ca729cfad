from collections.abc import Iterator
from functools import partial
from typing import Annotated

from typer import Option

from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import AsJson, Device, Input, Jobs, ModelFile
from zhtk.commands.shared.printing import print_json, wants_table
from zhtk.commands.shared.saved_models import jobs_for, load_model
from zhtk.evaluation.records import Judged, Totals, judge
from zhtk.io.batch import Batch, ReadOptions
from zhtk.io.writer import Packed, Writer
from zhtk.models.model import Model


@command("zhtk eval -m linear.zhtk test.jsonl --errors wrong.xlsx --precision 0.95")
def evaluate(
    *,
    model_path: ModelFile = None,
    device: Device = "auto",
    errors: Annotated[str | None, Option(metavar="FILE", help="write the wrong rows here")] = None,
    precision: Annotated[
        float | None,
        Option(metavar="P", min=0, max=1, help="find the threshold at which this share of answers is right"),
    ] = None,
    as_json: AsJson = False,
    jobs: Jobs = None,
    rows_in: Input,
) -> None:
    """Score a model on labelled rows or, without -m, the rows' `pred` against their `label`. Every labelled row
    counts: a null `pred`, or a class that the model never saw, is an error."""
    model = load_model(model_path, device) if model_path else None
    remembered = model.columns if model else None
    source = rows_in.reader(
        ReadOptions(needs_text=bool(model), needs_labels=True, is_for_scoring=True, remembered=remembered)
    )
    sink, totals, reports = Writer(errors, may_be_empty=True) if errors else None, Totals(), []

    def wrong_rows() -> Iterator[Packed]:
        for judged, packed in source.map(partial(_judge, model, sink), jobs_for(model, jobs)):
            totals.add(judged)
            if packed:
                yield packed
        reports.append(totals.report(model, precision))  # here, so that a failure leaves the old file of errors

    if sink:
        sink.write(wrong_rows())
    else:
        list(wrong_rows())
    (scores,) = reports
    if model and model_path:
        scores.update({"model": model_path, "kind": model.classifier.kind, "steps": str(model.recipe)})
    if wants_table(as_json):
        from zhtk.report import models, terminal

        terminal.show(models.evaluation(scores))
    else:
        print_json([scores])


def _judge(model: Model | None, sink: Writer | None, batch: Batch) -> tuple[Judged, Packed | None]:
    """The wrong rows go between processes packed, or not at all."""
    judged = judge(batch, model)
    return judged._replace(wrong=batch.only([])), sink.pack(judged.wrong) if sink else None
