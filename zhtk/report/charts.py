"""A comparison's charts: alone for the page, or together as one figure."""

import math
import textwrap
from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np

from zhtk.core.errors import DataError
from zhtk.grid.rows import ResultRow
from zhtk.report.comparison import Comparison, model_of, points, seconds_of
from zhtk.report.plotting import Figure, colours, drawn, inline_svg
from zhtk.report.text import printable

_ROW_INCHES = 0.2
_LINE_INCHES = 0.15
_LABEL_WIDTH = 48  # characters a line
_PHONE_INCHES = 3.6  # a chart of this width hardly shrinks on a phone, so its text stays legible
_MOST_CHANGES = 120  # beyond this, the largest
_MOST_IN_A_LEGEND = 32
_MARKERS = "osD^vP"


def _label(text: str) -> str:
    """Wrap a label over several lines. It is never cut short, since its end may be all that sets it apart."""
    return textwrap.fill(printable(text), _LABEL_WIDTH, break_on_hyphens=False)


def _extra_inches(labels: Iterable[str]) -> float:
    """Return how much taller each row must be, for the label with the most lines to fit."""
    return _LINE_INCHES * max((_label(label).count("\n") for label in labels), default=0)


def changed_rows(comparison: Comparison) -> list[ResultRow]:
    """Return the rows that have a change from a baseline or, of very many, those that changed most."""
    rows = [row for row in comparison.rows if row.get("delta") is not None and not row.get("baseline")]
    least = min(sorted((abs(row["delta"] or 0) for row in rows), reverse=True)[:_MOST_CHANGES], default=0)
    return [row for row in rows if abs(row["delta"] or 0) >= least][:_MOST_CHANGES]


def _changes(axes: Any, comparison: Comparison) -> None:
    rows = changed_rows(comparison)
    colour_of = dict(zip(comparison.models, colours(len(comparison.models)), strict=True))
    for at, row in enumerate(rows):
        colour = colour_of[model_of(row)]
        if bounds := row.get("delta_ci"):
            axes.hlines(at, 100 * bounds[0], 100 * bounds[1], color=colour)
        axes.plot(100 * (row["delta"] or 0), at, "o", color=colour, mfc=colour if row.get("significant") else "white")
    axes.axvline(0, color="#566273", linewidth=0.8)
    axes.set_yticks(range(len(rows)), [_label(comparison.label_of(row)) for row in rows])
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel=comparison.t("points of macro-F1"))
    axes.grid(axis="x")


def _times(axes: Any, comparison: Comparison, has_legend_below: bool = False) -> None:
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    rows = [row for row in comparison.rows if seconds_of(row) > 0]
    for model, colour, marker in zip(comparison.models, colours(len(comparison.models)), cycle(_MARKERS)):
        own = [row for row in rows if model_of(row) == model]
        places = list(map(seconds_of, own)), [100 * row["macro_f1"] for row in own]
        sizes = [110 if row is comparison.best else 28 for row in own]
        axes.scatter(*places, sizes, color=colour, marker=marker, label=_label(model))
    seconds = list(map(seconds_of, rows)) or [1]
    if max(seconds) > 20 * min(seconds):
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set(xlabel=comparison.t("seconds"), ylabel=comparison.t("Macro-F1"))
    axes.grid()
    if 1 < len(comparison.models) <= _MOST_IN_A_LEGEND:
        if has_legend_below:
            legend = axes.figure.legend(loc="outside lower left", frameon=False, ncols=_legend_columns(comparison))
        else:
            columns = 2 if len(comparison.models) > 16 else 1
            legend = axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, ncols=columns)
        for handle in legend.legend_handles:
            handle.set_sizes([28])


def _legend_columns(comparison: Comparison) -> int:
    """Return how many columns of model names fit under a chart that is as wide as a phone."""
    mark_width = 9  # in characters
    return max(1, _LABEL_WIDTH // (max(map(len, comparison.models)) + mark_width))


def shades(comparison: Comparison) -> dict[int, float]:
    """From 0 to 1, by each row's id. At least two points lie between, so that noise does not look like a difference."""
    scores = [row["macro_f1"] for row in comparison.rows]
    low = min(*scores, max(scores) - 0.02)
    return {id(row): (row["macro_f1"] - low) / (max(scores) - low) for row in comparison.rows}


def _heat_map(axes: Any, comparison: Comparison) -> None:
    (down, across, rows), shade_of = comparison.score_map(), shades(comparison)
    table = np.full((len(down), len(across)), np.nan)
    for (name, other), row in rows.items():
        y, x = down.index(name), across.index(other)
        table[y, x] = shade_of[id(row)]
        style = {
            "color": "white" if table[y, x] > 0.65 else "black",
            "weight": "bold" if row.get("tied_with_best") else "normal",
        }
        axes.text(x, y, points(row["macro_f1"]) + "*" * bool(row.get("significant")), ha="center", va="center", **style)
    edges = (np.arange(len(names) + 1) - 0.5 for names in (across, down))
    axes.pcolormesh(*edges, table, cmap="Blues", vmin=-0.1, vmax=1.1, edgecolors="white")
    axes.set_yticks(range(len(down)), map(_label, down))
    is_crowded = sum(map(len, across)) > 60
    axes.set_xticks(range(len(across)), map(_label, across), **({"rotation": 30, "ha": "right"} if is_crowded else {}))
    axes.set(xlim=(-0.5, len(across) - 0.5), ylim=(len(down) - 0.5, -0.5))


def time_chart(comparison: Comparison) -> str:
    def draw(figure: Figure) -> None:
        legend_rows = math.ceil(len(comparison.models) / _legend_columns(comparison))
        has_legend = 1 < len(comparison.models) <= _MOST_IN_A_LEGEND
        legend_inches = legend_rows * (_ROW_INCHES + _extra_inches(comparison.models)) if has_legend else 0
        figure.set_size_inches(_PHONE_INCHES, 2.8 + legend_inches)
        _times(figure.subplots(), comparison, has_legend_below=True)

    return inline_svg(draw) if any(map(seconds_of, comparison.rows)) else ""


def whole_figure(comparison: Comparison, format: str) -> bytes:
    if not comparison.rows:
        raise DataError("every cell failed, so there is nothing to draw")
    t, (down, across, _) = comparison.t, comparison.score_map()
    panels = [(t("Macro-F1 by recipe and model"), _heat_map, 0.8 + (0.24 + _extra_inches(down)) * len(down))]
    if changes := [comparison.label_of(row) for row in changed_rows(comparison)]:
        height = 0.9 + (_ROW_INCHES + _extra_inches(changes)) * len(changes)
        panels.append((t("Change from the baseline"), _changes, height))
    panels += [(t("Score against time"), _times, 3.4)] * any(map(seconds_of, comparison.rows))
    notes = comparison.description() + [map_legend(comparison), changes_legend(comparison)] * comparison.is_tested
    caption = [line for note in notes for line in textwrap.wrap(printable(note), 75 if t.language == "zh" else 125)]

    def draw(figure: Figure) -> None:
        heights = [height for *_, height in panels] + [0.1 + 0.18 * len(caption)]
        figure.set_size_inches(max(8.5, 2 + 0.65 * len(across)), min(sum(heights), 150))
        *parts, foot = figure.subfigures(len(heights), height_ratios=heights)
        for part, (title, panel, _) in zip(parts, panels, strict=True):
            panel(axes := part.subplots(), comparison)
            axes.set_title(title, loc="left")
        foot.text(0.01, 0.95, "\n".join(caption), va="top", color="#566273")

    return drawn(draw, format)


def map_legend(comparison: Comparison) -> str:
    return comparison.t("* differs from the kind's baseline for real. Bold cannot be told from the best.")


def changes_legend(comparison: Comparison) -> str:
    return comparison.t(
        "Lines are 95% intervals, each for one comparison. Filled points are real after Holm's correction."
    )
