"""A comparison as one HTML page. Its heat maps are tables, so only its two charts need the plot extra."""

from importlib.util import find_spec
from itertools import product

import numpy as np

from zhtk.grid.rows import ResultRow
from zhtk.report import charts
from zhtk.report.comparison import Comparison, points
from zhtk.report.web import document, heat_map, paragraph, safe, section, shaded, table_section

_MOST_CLASSES = 40
_RELATIVE = ("vocab", "train_seconds", "test_seconds", "accuracy")


def page(comparison: Comparison) -> str:
    t, opening, sections = comparison.t, [], []
    for advice in comparison.advice():
        opening.append(paragraph(advice.sentence) + (f"<pre>{safe(advice.command)}</pre>" if advice.command else ""))
    opening += map(paragraph, comparison.description())
    if comparison.rows:
        legend = charts.map_legend(comparison) * comparison.is_tested
        sections.append(section(t("Macro-F1 by recipe and model"), _score_map(comparison), legend))
        if find_spec("matplotlib"):
            legend = t("Seconds for the steps, training and prediction. The largest mark is the best.")
            sections.append(section(t("Score against time"), charts.time_chart(comparison), legend))
            legend = charts.changes_legend(comparison) * comparison.is_tested
            sections.append(section(t("Change from the baseline"), charts.changes_chart(comparison), legend))
        else:
            opening.append(paragraph(t("For charts, install zhtk's plot extra."), "legend"))
        legend = t("Pearson's r over the cells, each relative to its baseline.")
        sections.append(section(t("What goes with what"), _correlation_map(comparison), legend))
        sections.append(section(t("The best cell's confusions"), *_confusion_map(comparison)))
    sections += [table_section(table, is_wide=len(table.rows) > 12) for table in comparison.tables()]
    return document(t("Which recipe, which model?"), t.language, opening, sections)


def _score_map(comparison: Comparison) -> str:
    (down, across, rows), shade_of = comparison.score_map(), charts.shades(comparison)
    cells = {
        place: shaded(
            points(row["macro_f1"]) + "*" * bool(row.get("significant")),
            0.05 + 0.9 * shade_of[id(row)],
            bool(row.get("tied_with_best")),
        )
        for place, row in rows.items()
    }
    return heat_map(down, across, cells, "tall" * (len(across) > 10))


def _correlation_map(comparison: Comparison) -> str:
    ratios = [[row.get("relative", {}).get(name) for name in _RELATIVE] for row in comparison.rows]
    table = np.array([row for row in ratios if None not in row])
    if len(table) < 3 or len(comparison.recipes) < 2:
        return ""
    with np.errstate(all="ignore"):
        correlations = np.corrcoef(table.T).ravel().tolist()
    t = comparison.t
    names = [t("words"), t("train, s"), t("predict, s"), t("Accuracy")]
    pairs = zip(product(names, names), correlations, strict=True)
    return heat_map(names, names, {pair: shaded(f"{r:.2f}", 0.9 * r) for pair, r in pairs if r == r})


def _confusion_map(comparison: Comparison) -> tuple[str, str]:
    t, best = comparison.t, comparison.best or ResultRow(steps="", model="")
    classes, none = best.get("classes", {}), t("no answer")
    shown = sorted(classes, key=lambda name: -classes[name]["support"])[:_MOST_CLASSES]
    counts = {(name, name): round(classes[name]["recall"] * classes[name]["support"]) for name in shown}
    counts |= {(str(pair["label"]), str(pair["pred"] or none)): pair["rows"] for pair in best.get("confusions", ())}
    cells = {
        (true, guess): shaded(str(rows), (0.9 if true == guess else -0.9) * (rows / classes[true]["support"]) ** 0.6)
        for (true, guess), rows in counts.items()
        if true in shown and rows
    }
    columns = shown + [none] * any(guess == none for _, guess in cells)
    legend = t("Rows are labels and columns predictions.")
    if len(shown) < len(classes):
        legend += " " + t("These are the {shown} largest of {count:,} classes.", shown=len(shown), count=len(classes))
    return heat_map(shown, columns, cells, "tall") if shown else "", legend
