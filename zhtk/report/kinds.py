"""Builds the terminal reports of `zhtk models`."""

from collections.abc import Iterator
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from zhtk.models import AUTO_KIND, CHECKPOINTS, DEFAULT_KIND, MAIN_KINDS
from zhtk.report.terminal import table, text


def kinds_overview(entries: list[dict[str, Any]]) -> Iterator[RenderableType]:
    """Yield one line for each kind of model, under headings, with the recommended kinds first."""
    by_heading: dict[str, list[dict[str, Any]]] = {}
    for entry in entries:
        by_heading.setdefault(_heading(entry), []).append(entry)
    name_width = max(len(entry["kind"]) for entry in entries)
    for heading, members in by_heading.items():
        share_an_extra = all(entry["extra"] == members[0]["extra"] for entry in members)
        lines = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
        lines.add_column(style="cyan", no_wrap=True)
        lines.add_column(overflow="fold")
        for entry in members:
            summary = entry["summary"]
            if entry["kind"] == DEFAULT_KIND:
                summary += " (default)"
            if not share_an_extra:
                summary += _extra_note(entry)
            lines.add_row(text(entry["kind"].ljust(name_width)), text(summary))
        if share_an_extra:
            heading += _extra_note(members[0])
        yield Group(text(heading, "bold"), lines)
    yield Text("To train one: zhtk train FILE --model KIND\nTo see its parameters: zhtk models KIND", "dim")


def _heading(entry: dict[str, Any]) -> str:
    if entry["kind"] in (AUTO_KIND, *MAIN_KINDS):
        return "Start with one of these"
    if entry["kind"] in CHECKPOINTS:
        return "Fine-tuned pretrained models, best on a GPU"
    if entry["extra"] == "neural":
        return "Neural networks from research papers"
    return "Classical models, rules and ensembles"


def _extra_note(entry: dict[str, Any]) -> str:
    return f" (needs zhtk[{entry['extra']}])" if entry["extra"] else ""


def kinds_with_parameters(entries: list[dict[str, Any]]) -> Iterator[RenderableType]:
    """Yield what each kind of model reads and needs, and a table of its parameters."""
    for entry in entries:
        needs = f"the {entry['extra']} extra" if entry["extra"] else "no extra"
        reads = " or ".join(entry["reads"])
        steps = entry["default_steps"] or "none"
        yield Text.assemble(
            (entry["kind"], "bold cyan"),
            f"  {entry['summary']}\n",
            (f"Reads {reads}. Needs {needs}. Default steps: {steps}", "dim"),
        )
        rows = (
            [name, "auto" if parameter["default"] is None else parameter["default"], parameter["help"]]
            for name, parameter in entry["parameters"].items()
        )
        yield table(["--set", ">default", ""], rows)
