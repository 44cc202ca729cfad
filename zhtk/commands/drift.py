from typing import Annotated

from typer import Option

from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import AsJson, Device, Input, ModelFile
from zhtk.commands.shared.printing import print_json, showing_progress, wants_table
from zhtk.commands.shared.saved_models import load_model
from zhtk.core.errors import DriftError
from zhtk.io.batch import Needs


@command("zhtk drift -m tickets.zhtk 五月.xlsx\nzhtk drift -m tickets.zhtk today.jsonl --check > drift.json")
def drift(
    *,
    model_path: ModelFile = None,
    check: Annotated[bool, Option("--check", help="exit with 3 if the traffic has drifted")] = False,
    device: Device = "auto",
    as_json: AsJson = False,
    rows_in: Input,
) -> None:
    """Compare unlabelled traffic with what the model saw: class shares, confidence, unfamiliar texts and new words.
    Rows that share new words are grouped into candidate new classes. Where nothing has changed, it raises a false
    alarm at most one time in twenty."""
    model = load_model(model_path, device)
    source = rows_in.reader(Needs(fields=model.required_fields), model.columns)
    from zhtk.analysis import drift as analysis

    with showing_progress():
        found = analysis.drift(model, source)
    if wants_table(as_json):
        from zhtk.report import terminal, traffic

        terminal.show(traffic.drift(found))
    else:
        print_json([found])
    if check and found["drifted"]:
        raise DriftError("the traffic has drifted from the training rows")
