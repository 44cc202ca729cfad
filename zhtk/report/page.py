"""A comparison as one HTML page. Only its chart of times needs the plot extra: the rest is text that can wrap."""

from importlib.util import find_spec
from itertools import product

import numpy as np

from zhtk.grid.rows import ResultRow
from zhtk.report import charts
from zhtk.report.comparison import Comparison, points
from zhtk.report.web import document, heat_map, paragraph, safe, section, shaded, table_section

_MOST_CLASSES = 40
_RELATIVE = ("vocab", "train_seconds", "test_seconds", "accuracy")
# Recipes can be long, so labels wrap. What is still too wide for a phone scrolls, and does not shrink.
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


def page(comparison: Comparison) -> str:
    t, opening, sections = comparison.t, [_STYLE], []
    for advice in comparison.advice():
        opening.append(paragraph(advice.sentence) + (f"<pre>{safe(advice.command)}</pre>" if advice.command else ""))
    opening += map(paragraph, comparison.description())
    if comparison.rows:
        legend = charts.map_legend(comparison) * comparison.is_tested
        sections.append(section(t("Macro-F1 by recipe and model"), _score_map(comparison), legend))
        if find_spec("matplotlib"):
            legend = t("Seconds for the steps, training and prediction. The largest mark is the best.")
            if chart := charts.time_chart(comparison):
                sections.append(section(t("Score against time"), f'<div class="times">{chart}</div>', legend))
        else:
            opening.append(paragraph(t("For charts, install zhtk's plot extra."), "legend"))
        legend = charts.changes_legend(comparison) if comparison.is_tested else ""
        sections.append(section(t("Change from the baseline"), _changes_chart(comparison), legend))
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
    return heat_map(down, across, cells, "scores tall" if len(across) > 10 else "scores")


def _changes_chart(comparison: Comparison) -> str:
    """Return a line for each row: its label, its change and interval on a common scale, and the change in points."""
    rows = charts.changed_rows(comparison)
    if not rows:
        return ""
    values = [0.0]
    for row in rows:
        values += [row["delta"] or 0, *(row.get("delta_ci") or ())]
    low = min(values)
    span = (max(values) - low) or 1

    def x(value: float) -> str:
        return f"{4 + 92 * (value - low) / span:.1f}%"

    lines = []
    for row in rows:
        marks = f'<line x1="{x(0)}" x2="{x(0)}" y2="100%" stroke="#566273" stroke-width="1"/>'
        if bounds := row.get("delta_ci"):
            marks += f'<line x1="{x(bounds[0])}" x2="{x(bounds[1])}" y1="50%" y2="50%"/>'
        fill = "#2166ac" if row.get("significant") else "#fff"
        marks += f'<circle cx="{x(row["delta"] or 0)}" cy="50%" r="4" fill="{fill}"/>'
        lines.append(
            f'<div><span class="name">{safe(comparison.label_of(row))}</span><span class="change">'
            f'<svg stroke="#2166ac" stroke-width="1.5">{marks}</svg>'
            f'<span class="points">{points(row["delta"], signed=True)}</span></span></div>'
        )
    unit = paragraph(comparison.t("points of macro-F1"), "legend unit")
    return f'<div class="changes">{unit}{"".join(lines)}</div>'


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
