"""Builds the web page of `zhtk grid` and `zhtk report`.

Only the chart of times needs the plot extra. The other charts are HTML, so that their labels can wrap.
"""

from importlib.util import find_spec
from itertools import product

import numpy as np

from zhtk.grid.result_row import ResultRow
from zhtk.report.grid_charts import changed_rows, changes_legend, map_legend, shades, time_chart
from zhtk.report.grid_comparison import Comparison, points, significance_star
from zhtk.report.html_elements import document, escape_html, heat_map, heat_map_cell, paragraph, section, table_section

_MAX_CLASSES = 40  # in the confusion matrix
_CORRELATED_FIELDS = ("vocab", "train_seconds", "test_seconds", "accuracy")
# Recipes can be long, so labels wrap. Content that is still too wide for a phone scrolls instead of shrinking.
_STYLE = """<style>
p { overflow-wrap: anywhere }
.map.scores th[scope=row] { min-width: 8em; max-width: 30em; white-space: normal; overflow-wrap: anywhere }
.map.scores td { vertical-align: middle }
.times { width: 28em; max-width: 100% } .times svg { width: 100% }
.changes { width: 40em; max-width: 100%; font-size: .92em }
.changes > div { display: flex; flex-wrap: wrap; align-items: center; gap: 0 1em; border-bottom: 1px solid #e4e8ee }
.changes .name { flex: 1 1 14em; overflow-wrap: anywhere }
.changes .change { flex: 1 1 14em; display: flex; align-items: center; font-variant-numeric: tabular-nums }
.changes svg { flex: 1; width: 0; height: 1.6em } .changes .points { width: 4em; text-align: right }
.changes .unit { margin: 0; max-width: none; text-align: right }
@media (max-width: 30em) { body { padding: 0 1em } th, td { padding: .2em .35em } }
</style>"""


def grid_page(comparison: Comparison) -> str:
    """Return the whole page as HTML."""
    t = comparison.t
    opening = [_STYLE]
    sections = []
    for advice in comparison.advice():
        opening.append(
            paragraph(advice.sentence) + (f"<pre>{escape_html(advice.command)}</pre>" if advice.command else "")
        )
    opening += map(paragraph, comparison.description())
    if comparison.rows:
        legend = map_legend(comparison) if comparison.is_tested else ""
        sections.append(section(t("Macro-F1 by recipe and model"), _score_map(comparison), legend))
        if find_spec("matplotlib"):
            legend = t("The time includes the steps, training and prediction. The largest point is the best cell.")
            if chart := time_chart(comparison):
                sections.append(section(t("Score against time"), f'<div class="times">{chart}</div>', legend))
        else:
            opening.append(paragraph(t("For charts, install zhtk's plot extra."), "legend"))
        legend = changes_legend(comparison) if comparison.is_tested else ""
        sections.append(section(t("Change from the baseline"), _changes_chart(comparison), legend))
        legend = t("Pearson's r over the cells, each relative to its baseline.")
        sections.append(section(t("Correlations"), _correlation_map(comparison), legend))
        sections.append(section(t("The best cell's confusions"), *_confusion_map(comparison)))
    sections += [table_section(table, is_wide=len(table.rows) > 12) for table in comparison.tables()]
    return document(t("Which recipe, which model?"), t.language, opening, sections)


def _score_map(comparison: Comparison) -> str:
    """Return the heat map of macro-F1 by recipe and model."""
    row_names, column_names, rows = comparison.score_map()
    shade_of = shades(comparison)
    cells = {
        place: heat_map_cell(
            points(row["macro_f1"]) + significance_star(row),
            0.05 + 0.9 * shade_of[id(row)],
            bool(row.get("tied_with_best")),
        )
        for place, row in rows.items()
    }
    return heat_map(row_names, column_names, cells, "scores tall" if len(column_names) > 10 else "scores")


def _changes_chart(comparison: Comparison) -> str:
    """Return a line for each row: its label, its change and interval on a common scale, and the change in points."""
    rows = changed_rows(comparison)
    if not rows:
        return ""
    values = [0.0]
    for row in rows:
        values += [row["delta"] or 0, *(row.get("delta_ci") or ())]
    low = min(values)
    span = (max(values) - low) or 1

    def x_position(value: float) -> str:
        return f"{4 + 92 * (value - low) / span:.1f}%"

    lines = []
    for row in rows:
        shapes = f'<line x1="{x_position(0)}" x2="{x_position(0)}" y2="100%" stroke="#566273" stroke-width="1"/>'
        if bounds := row.get("delta_ci"):
            shapes += f'<line x1="{x_position(bounds[0])}" x2="{x_position(bounds[1])}" y1="50%" y2="50%"/>'
        fill = "#2166ac" if row.get("significant") else "#fff"
        shapes += f'<circle cx="{x_position(row["delta"] or 0)}" cy="50%" r="4" fill="{fill}"/>'
        lines.append(
            f'<div><span class="name">{escape_html(comparison.label_of(row))}</span><span class="change">'
            f'<svg stroke="#2166ac" stroke-width="1.5">{shapes}</svg>'
            f'<span class="points">{points(row["delta"], signed=True)}</span></span></div>'
        )
    unit = paragraph(comparison.t("points of macro-F1"), "legend unit")
    return f'<div class="changes">{unit}{"".join(lines)}</div>'


def _correlation_map(comparison: Comparison) -> str:
    """Return the heat map of correlations between vocabulary size, times and accuracy, or "" for too few results."""
    ratios = [[row.get("relative", {}).get(name) for name in _CORRELATED_FIELDS] for row in comparison.rows]
    table = np.array([row for row in ratios if None not in row])
    if len(table) < 3 or len(comparison.recipes) < 2:
        return ""
    with np.errstate(all="ignore"):
        correlations = np.corrcoef(table.T).ravel().tolist()
    t = comparison.t
    names = [t("words"), t("train, s"), t("predict, s"), t("Accuracy")]
    pairs = zip(product(names, names), correlations, strict=True)
    return heat_map(names, names, {pair: heat_map_cell(f"{r:.2f}", 0.9 * r) for pair, r in pairs if not np.isnan(r)})


def _confusion_map(comparison: Comparison) -> tuple[str, str]:
    """Return the best cell's confusion matrix as a heat map, and its legend."""
    t = comparison.t
    best = comparison.best or ResultRow(steps="", model="")
    classes = best.get("classes", {})
    no_answer = t("no answer")
    shown = sorted(classes, key=lambda name: -classes[name]["support"])[:_MAX_CLASSES]
    counts = {(name, name): round(classes[name]["recall"] * classes[name]["support"]) for name in shown}
    counts |= {
        (str(pair["label"]), str(pair["pred"] or no_answer)): pair["rows"] for pair in best.get("confusions", ())
    }
    cells = {
        (label, pred): heat_map_cell(
            str(rows), (0.9 if label == pred else -0.9) * (rows / classes[label]["support"]) ** 0.6
        )
        for (label, pred), rows in counts.items()
        if label in shown and rows
    }
    columns = list(shown)
    if any(pred == no_answer for _, pred in cells):
        columns.append(no_answer)
    legend = t("Each row is a true label, and each column is a prediction.")
    if len(shown) < len(classes):
        legend += " " + t("These are the {shown} largest of {count:,} classes.", shown=len(shown), count=len(classes))
    return heat_map(shown, columns, cells, "tall") if shown else "", legend
