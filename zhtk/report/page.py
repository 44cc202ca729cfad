"""A comparison as one HTML page that needs no script, font or other file."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import product

import numpy as np

from zhtk.grid.rows import ResultRow
from zhtk.report.charts import changes_chart, time_chart
from zhtk.report.comparison import Comparison, Table, model_of, points, recipe_of

_MOST_CLASSES = 40
_RELATIVE = {
    "vocab": "vocabulary",
    "train_seconds": "training time",
    "test_seconds": "prediction time",
    "accuracy": "accuracy",
}
_HEAD = """<!doctype html>
<html lang="zh"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>zhtk grid</title>
<style>
body { font: 15px/1.5 system-ui, "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", sans-serif;
       color: #1c2430; background: #fff; max-width: 1180px; margin: 2em auto; padding: 0 1.5em }
h1 { font-size: 1.5em } h2 { font-size: 1.05em; margin: 0 0 .4em }
main { display: flex; flex-wrap: wrap; gap: 2em 3em; margin-top: 2em; align-items: flex-start }
section { max-width: 100%; overflow-x: auto } .wide { flex-basis: 100% }
pre { background: #f1f4f8; padding: .6em 1em; border-radius: 6px; white-space: pre-wrap }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .92em }
th, td { padding: .2em .7em; text-align: left } th { font-weight: 500; color: #566273 }
.list tr { border-bottom: 1px solid #e4e8ee } .number { text-align: right; white-space: nowrap }
.map td { text-align: center; border: 2px solid #fff } .map th[scope=row] { text-align: right; white-space: nowrap }
.map th[scope=col] { text-align: center }
.tall th[scope=col] { writing-mode: vertical-lr; text-align: right; padding: .4em .2em }
.tall td { padding: .2em .35em; min-width: 1.6em } .legend { color: #566273; font-size: .85em; max-width: 36em }
svg { font-size: 12px; max-width: 100% }
</style>
<h1>Which recipe, which model?</h1>"""


def page(comparison: Comparison) -> Iterator[str]:
    yield _HEAD
    for advice in comparison.advice():
        yield f"<p>{escape(advice.sentence)}</p>" + (f"<pre>{escape(advice.command)}</pre>" if advice.command else "")
    yield "<main>"
    if comparison.rows:
        marks = "* differs from the model's baseline for real. Bold cannot be told from the best."
        yield _section("Macro-F1 by recipe and model", _score_map(comparison), marks * comparison.is_tested)
        yield _section("Score against time", time_chart(comparison), "Seconds for the steps, training and prediction.")
        intervals = "Lines are 95% intervals, each for one comparison. Filled points are real after Holm's correction."
        yield _section("Change from the baseline", changes_chart(comparison), intervals * comparison.is_tested)
        yield _section(
            "What goes with what",
            _correlation_map(comparison),
            "Pearson's r over the cells, each relative to its baseline.",
        )
        yield _section("The best cell's confusions", *_confusion_map(comparison))
    for table in comparison.tables():
        yield _section(table.title, _list(table), table.legend, is_wide=len(table.rows) > 12)
    yield "</main></html>"


def _section(title: str, body: str, legend: str, is_wide: bool = False) -> str:
    kind = ' class="wide"' * is_wide
    return (
        f'<section{kind}><h2>{escape(title)}</h2>{body}<p class="legend">{escape(legend)}</p></section>' if body else ""
    )


def _list(table: Table) -> str:
    kinds = [' class="number"' * header.startswith(">") for header in table.headers]

    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}{kind}>{escape(cell)}</{tag}>" for kind, cell in zip(kinds, cells, strict=True))

    head = line("th", [header.removeprefix(">") for header in table.headers])
    return f'<table class="list">{head}{"".join(line("td", row) for row in table.rows)}</table>'


def _shaded(text: str, strength: float, is_bold: bool = False) -> str:
    """Blue for a strength from 0 to 1, and red below 0."""
    colour = "33,102,172" if strength >= 0 else "178,24,43"
    style = f"background:rgba({colour},{abs(strength):.2f})" + ";color:#fff" * (abs(strength) > 0.6)
    return f'<td style="{style}{";font-weight:700" * is_bold}">{escape(text)}</td>'


def _map(rows: Sequence[str], columns: Sequence[str], cells: dict[tuple[str, str], str], kind: str = "") -> str:
    head = "".join(f'<th scope="col">{escape(name)}</th>' for name in columns)
    lines = (
        f'<tr><th scope="row">{escape(row)}</th>' + "".join(cells.get((row, column), "<td></td>") for column in columns)
        for row in rows
    )
    return f'<table class="map {kind}"><tr><td></td>{head}{"".join(lines)}</table>'


def _score_map(comparison: Comparison) -> str:
    scores = [row["macro_f1"] for row in comparison.rows]
    # At least two points from pale to dark, so that noise does not look like a difference.
    low = min(*scores, max(scores) - 0.02)
    cells = {
        (recipe_of(row), model_of(row)): _shaded(
            points(row["macro_f1"]) + "*" * bool(row.get("significant")),
            0.05 + 0.9 * (row["macro_f1"] - low) / (max(scores) - low),
            bool(row.get("tied_with_best")),
        )
        for row in comparison.rows
    }
    return _map(comparison.recipes, comparison.models, cells)


def _correlation_map(comparison: Comparison) -> str:
    ratios = [[row.get("relative", {}).get(name) for name in _RELATIVE] for row in comparison.rows]
    table = np.array([row for row in ratios if None not in row])
    if len(table) < 3:
        return ""
    with np.errstate(all="ignore"):
        correlations = np.corrcoef(table.T).ravel().tolist()
    names = list(_RELATIVE.values())
    pairs = zip(product(names, names), correlations, strict=True)
    return _map(names, names, {pair: _shaded(f"{r:.2f}", 0.9 * r) for pair, r in pairs if r == r})


def _confusion_map(comparison: Comparison) -> tuple[str, str]:
    best = comparison.best or ResultRow(steps="", model="")
    classes = best.get("classes", {})
    shown = sorted(classes, key=lambda name: -classes[name]["support"])[:_MOST_CLASSES]
    counts = {(name, name): round(classes[name]["recall"] * classes[name]["support"]) for name in shown}
    counts |= {(str(pair["label"]), str(pair["pred"] or "(none)")): pair["rows"] for pair in best.get("confusions", ())}
    cells = {
        (true, guess): _shaded(str(rows), (0.9 if true == guess else -0.9) * (rows / classes[true]["support"]) ** 0.6)
        for (true, guess), rows in counts.items()
        if true in shown and rows
    }
    columns = shown + ["(none)"] * any(guess == "(none)" for _, guess in cells)
    cut = f" These are the {len(shown)} largest of {len(classes):,} classes." * (len(shown) < len(classes))
    return _map(shown, columns, cells, "tall") if shown else "", f"Rows are labels and columns predictions.{cut}"
