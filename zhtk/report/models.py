"""Terminal reports of `train`, `info` and `models`."""

import shlex
from collections.abc import Iterator

from rich.console import Group, RenderableType

from zhtk.core.errors import listing, plural
from zhtk.core.labels import shown
from zhtk.models.loading import Information
from zhtk.models.manifest import Training
from zhtk.report.evaluation import caveat_lines, class_table, headline, level_table, weakest_classes
from zhtk.report.terminal import CommandLine, class_sizes, facts, percent, size, text
from zhtk.training.summary import Summary

_WEAKEST = 5


def _lesson(run: Summary) -> Iterator[tuple[str, object]]:
    """What --semi or --teacher brought."""
    found = run.get("semi") or run.get("teacher")
    if not found:
        return
    source = f"by --semi {found['method']}" if "semi" in run else f"by a {found['kind']} teacher"
    yield "unlabelled", f"{plural(found['unlabelled'], 'row')}, {source}"
    compared = {"from labels alone": found.get("without"), "with this help": found.get("with")}
    if scores := [f"{percent(score['macro_f1'])} {words}" for words, score in compared.items() if score]:
        yield "compared", "macro-F1 " + ", ".join(scores) + ("" if found.get("kept", True) else "; kept the first")


def _scored(run: Summary | Training) -> list[tuple[str, object]]:
    scores, scoring = run["valid"], run["scoring"]
    if not scores:
        return [("not scored", scoring.get("reason", ""))]
    rows = scores.get("labelled", scores["rows"])
    ways = {
        "cross-validation": f"by {scoring.get('folds')}-fold cross-validation on {plural(rows, 'row')}",
        "holdout": f"on {plural(rows, 'held-out row')}",
        "file": f"on the {plural(rows, 'row')} of --valid",
    }
    then = ", then fitted again on all rows" if run["refit"] else ""
    lines = [("scored", ways.get(scoring["method"], "") + then), *headline(scores)]
    if baseline := run.get("baseline"):
        answer = listing(map(repr, baseline["labels"])) or "no label"
        lines.append(("baseline", f"accuracy {percent(baseline['accuracy'])} by always answering {answer}"))
    if unscored := scoring.get("unscored_classes"):
        lines.append(("not scored", f"too few rows to hold any out: {listing(map(repr, unscored))}"))
    return lines


def training(run: Summary) -> Iterator[RenderableType]:
    scores = run["valid"]
    rows: list[tuple[str, object]] = [
        ("saved", text(run["model"], "bold")),
        ("trained", f"{run['kind']} on {plural(run['rows'], 'row')} in {run['seconds']:.1f} s"),
        ("steps", run["steps"] or "none"),
        *_lesson(run),
    ]
    yield facts(rows + _scored(run))
    if scores:
        yield from level_table(scores)
        if weak := [pair for pair in weakest_classes(scores, _WEAKEST) if pair[1]["f1"] < 1]:
            yield class_table(weak, "Weakest classes")
        yield from caveat_lines(scores)
    if tuning := run.get("tuning"):
        yield Group(text("To train this again with no search:"), CommandLine(tuning["command"]))
    yield text(f"Try it: zhtk predict -m {shlex.quote(run['model'])} --text '…'", "dim")


def information(model: Information) -> Iterator[RenderableType]:
    run = model["training"]
    settings = " ".join(f"{name}={value}" for name, value in model["parameters"].items())
    rows: list[tuple[str, object]] = [
        ("file", f"{model['model']}, {size(model['bytes'])}, format {model['format']}"),
        ("made by", f"zhtk {model['versions']['zhtk']}"),
        ("kind", f"{model['kind']}, {plural(model['features'], 'feature')}"),
        ("parameters", settings),
        ("steps", model["steps"] or "none"),
        ("starts from", " and ".join(f"your own {field}" for field in model["own_fields"]) or "text"),
        *((f"{role} field", shown(name)) for role, name in model["fields"].items() if name),
        *(("lexicon", f"{name}, {count:,} entries") for name, count in model["lexicons"].items()),
        ("trained on", f"{plural(run['rows'], 'row')}, seed {run['seed']}"),
    ]
    yield facts(rows + _scored(run))
    yield class_sizes(run["class_rows"])
