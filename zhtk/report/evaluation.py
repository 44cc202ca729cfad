"""The terminal report of `eval`, and the parts of it that `train` shows too."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.text import Text

from zhtk.core.errors import listing, plural
from zhtk.core.labels import shown
from zhtk.core.scores import AtPrecision, ClassScores, Report
from zhtk.report.evaluation_page import rows_answerable, swap_sentence
from zhtk.report.language import translator
from zhtk.report.terminal import MOST_CLASSES, bar, facts, percent, table, text

if TYPE_CHECKING:
    from zhtk.evaluation.swap import Swap

_WORST_CONFUSIONS = 10


def headline(scores: Report) -> list[tuple[str, object]]:
    low, high = map(percent, scores["macro_f1_ci"])
    macro = Text.assemble((percent(scores["macro_f1"]), "bold"), (f"  95% interval {low} to {high}", "dim"))
    if scores.get("multilabel"):
        return [
            ("macro-F1", macro),
            ("micro-F1", percent(scores["micro_f1"])),
            ("all right", percent(scores["accuracy"])),
        ]
    return [("macro-F1", macro), ("accuracy", percent(scores["accuracy"]))]


def level_table(scores: Report) -> Iterator[RenderableType]:
    rows = (
        [at, f"{level['rows']:,}", percent(level["macro_f1"]), percent(level["accuracy"])]
        for at, level in enumerate(scores.get("levels", ()), 1)
    )
    if "levels" in scores:
        yield table([">level", ">rows", ">macro-F1", ">accuracy"], rows)


def class_table(classes: list[tuple[str, ClassScores]], title: str = "") -> RenderableType:
    def row(name: str, scores: ClassScores) -> list[object]:
        f1 = scores["f1"]
        colour = "green" if f1 >= 0.8 else "yellow" if f1 >= 0.5 else "red"
        shares = map(percent, (scores["precision"], scores["recall"], f1))
        return [name, f"{scores['support']:,}", *shares, bar(f1, 12, colour)]

    return table(["class", ">rows", ">precision", ">recall", ">F1", ""], (row(*pair) for pair in classes), title)


def weakest_classes(scores: Report, count: int) -> list[tuple[str, ClassScores]]:
    return sorted(scores["classes"].items(), key=lambda pair: pair[1]["f1"])[:count]


def _caveats(scores: Report) -> Iterator[str]:
    if overlap := scores.get("train_overlap"):
        yield f"About {overlap:,} of these {scores['rows']:,} rows are also training rows, which inflates the score."
    if unseen := scores.get("unseen_labels"):
        yield f"The model never saw these labels, so their rows count as wrong: {listing(unseen)}."
    if scores["no_prediction"]:
        yield f"Counted as wrong: {plural(scores['no_prediction'], 'row')} with no prediction."
    if absent := scores.get("absent_classes"):
        yield f"Not scored, as no row here has them: {listing(absent)}."
    if scores.get("unlabelled"):
        yield f"Left out: {plural(scores['unlabelled'], 'unlabelled row')}."


def caveat_lines(scores: Report) -> Iterator[RenderableType]:
    if caveats := list(_caveats(scores)):
        yield Text("\n").join(text(caveat, "yellow") for caveat in caveats)


def evaluation(scores: Report) -> Iterator[RenderableType]:
    if len(scores["classes"]) > MOST_CLASSES:
        title = f"The {MOST_CLASSES} weakest of {len(scores['classes']):,} classes (--json gives all)"
        yield class_table(weakest_classes(scores, MOST_CLASSES), title)
    else:
        yield class_table(list(scores["classes"].items()))
    if scores["confusions"]:
        pairs = (
            [
                shown(pair["label"]) or text("none", "dim"),
                shown(pair["pred"] or []) or text("no prediction", "dim"),
                pair["rows"],
            ]
            for pair in scores["confusions"][:_WORST_CONFUSIONS]
        )
        yield table(["label", "predicted as", ">rows"], pairs, "Worst confusions")
    if scores.get("coverage"):
        rows = (
            [f"{at['threshold']:.2f}", percent(at["coverage"]), percent(at["accuracy"])] for at in scores["coverage"]
        )
        yield table([">threshold", ">answered", ">right"], rows, "With --threshold")
    others = {
        "top-3 accuracy": scores.get("top3_accuracy"),
        "weighted F1": scores["weighted_f1"],
        "calibration error": scores.get("calibration_error"),
    }
    figures = [(name, percent(value)) for name, value in others.items() if value is not None]
    yield facts([*headline(scores), *figures, ("rows", f"{scores['rows']:,}")])
    yield from level_table(scores)
    if "at_precision" in scores:
        yield text(_at_precision(scores["at_precision"], scores), "bold")
    if found := scores.get("off_topic"):
        yield text(
            f"At a threshold of {found['threshold']:g}, {found['rejected']:.1%} of {found['rows']:,} off-topic rows "
            f"are rejected, and {found['kept']:.1%} of the others are kept.",
            "bold",
        )
    yield from caveat_lines(scores)


def comparison(swap: "Swap") -> Iterator[RenderableType]:
    sides = {"old": swap["old"], "new": swap["new"]}
    rows = (
        [name, side.get("model"), percent(side["macro_f1"]), percent(side["accuracy"])] for name, side in sides.items()
    )
    yield table(["", "model", ">macro-F1", ">accuracy"], rows)
    if worse := swap["worse_classes"][:MOST_CLASSES]:
        cells = ([one["class"], f"{one['rows']:,}", percent(one["old"]), percent(one["new"])] for one in worse)
        yield table(["class", ">rows", ">old F1", ">new F1"], cells, "Classes that got worse")
    colour = {"better": "green", "worse": "red"}.get(swap["verdict"], "yellow")
    yield text(swap_sentence(swap, translator("en")), f"bold {colour}")
    for name, side in sides.items():
        yield from (
            text(f"{name}: {caveat}", "yellow")
            for caveat in _caveats(side)
            if "training rows" in caveat or "never saw" in caveat
        )


def _at_precision(found: AtPrecision, scores: Report) -> str:
    if found["threshold"] is None:
        return f"No threshold reaches a precision of {found['wanted']:g} on these rows."
    start = f"With predict --threshold {found['threshold']:g}, {found['precision']:.1%} of answers are right"
    if scores.get("multilabel"):
        return f"{start}, and they find {found['recall']:.1%} of the labels."
    return f"{start}, and {found['answers'] / rows_answerable(scores):.1%} of rows get one."
