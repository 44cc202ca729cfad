"""Defines `zhtk info`, which describes a model file."""

from typing import Annotated

from typer import Argument

from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import AsJson, ModelFile
from zhtk.commands.shared.printing import print_json, wants_table
from zhtk.core.errors import UsageError
from zhtk.models.loading import read_model_info


@command("zhtk info linear.zhtk")
def info(
    path: Annotated[str | None, Argument(metavar="MODEL", help="the model file")] = None,
    model_path: ModelFile = None,
    as_json: AsJson = False,
) -> None:
    """Show what is in a model file: its kind, parameters, steps, lexicons, classes and scores."""
    path = path or model_path
    if not path:
        raise UsageError("give the model file, as in: zhtk info linear.zhtk")
    description = read_model_info(path)
    if wants_table(as_json):
        from zhtk.report import models, terminal

        terminal.show(models.info_report(description))
    else:
        print_json([description])
