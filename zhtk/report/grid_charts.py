"""Draws the charts of `zhtk grid`: one by one for the web page, or together as one figure."""

import math
import textwrap
from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np

from zhtk.core.errors import DataError
from zhtk.grid.result_row import ResultRow
from zhtk.report.grid_comparison import Comparison, model_of, points, seconds_of, significance_star
from zhtk.report.plotting import Figure, colours, inline_svg, render_figure
from zhtk.report.terminal_escapes import printable

_ROW_INCHES = 0.2  # the height of a row whose label has one line
_LINE_INCHES = 0.15  # the height that each further line of a label adds
_LABEL_WIDTH = 48  # characters per line
_PHONE_INCHES = 3.6  # a chart of this width hardly shrinks on a phone, so its text stays legible
_MAX_CHANGES = 120  # how many rows the chart of changes shows
_MAX_LEGEND_ENTRIES = 32  # with more models than this, there is no legend
_MARKERS = "osD^vP"


def _wrap_label(text: str) -> str:
    """Wrap a label over several lines. A label is never truncated, because labels may differ only at the end."""
    return textwrap.fill(printable(text), _LABEL_WIDTH, break_on_hyphens=False)


def _extra_inches(labels: Iterable[str]) -> float:
    """Return how much taller each row must be, so that the label with the most lines fits."""
    return _LINE_INCHES * max((_wrap_label(label).count("\n") for label in labels), default=0)


def changed_rows(comparison: Comparison) -> list[ResultRow]:
    """Return the rows that were compared with a baseline. If there are too many, keep the largest changes."""
    rows = [row for row in comparison.rows if row.get("delta") is not None and not row.get("baseline")]
    min_change = min(sorted((abs(row["delta"] or 0) for row in rows), reverse=True)[:_MAX_CHANGES], default=0)
    return [row for row in rows if abs(row["delta"] or 0) >= min_change][:_MAX_CHANGES]


def _draw_changes(axes: Any, comparison: Comparison) -> None:
    """Draw each row's change from its baseline, with its 95% interval."""
    rows = changed_rows(comparison)
    colour_of = dict(zip(comparison.models, colours(len(comparison.models)), strict=True))
    for position, row in enumerate(rows):
        colour = colour_of[model_of(row)]
        if bounds := row.get("delta_ci"):
            axes.hlines(position, 100 * bounds[0], 100 * bounds[1], color=colour)
        axes.plot(
            100 * (row["delta"] or 0), position, "o", color=colour, mfc=colour if row.get("significant") else "white"
        )
    axes.axvline(0, color="#566273", linewidth=0.8)
    axes.set_yticks(range(len(rows)), [_wrap_label(comparison.label_of(row)) for row in rows])
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel=comparison.t("points of macro-F1"))
    axes.grid(axis="x")


def _draw_times(axes: Any, comparison: Comparison, has_legend_below: bool = False) -> None:
    """Draw each row's macro-F1 against the time that it took."""
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    rows = [row for row in comparison.rows if seconds_of(row) > 0]
    for model, colour, marker in zip(comparison.models, colours(len(comparison.models)), cycle(_MARKERS)):
        model_rows = [row for row in rows if model_of(row) == model]
        times = list(map(seconds_of, model_rows))
        scores = [100 * row["macro_f1"] for row in model_rows]
        sizes = [110 if row is comparison.best else 28 for row in model_rows]
        axes.scatter(times, scores, sizes, color=colour, marker=marker, label=_wrap_label(model))
    seconds = list(map(seconds_of, rows)) or [1]
    if max(seconds) > 20 * min(seconds):
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set(xlabel=comparison.t("seconds"), ylabel=comparison.t("Macro-F1"))
    axes.grid()
    if 1 < len(comparison.models) <= _MAX_LEGEND_ENTRIES:
        if has_legend_below:
            legend = axes.figure.legend(loc="outside lower left", frameon=False, ncols=_legend_columns(comparison))
        else:
            columns = 2 if len(comparison.models) > 16 else 1
            legend = axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, ncols=columns)
        for handle in legend.legend_handles:
            handle.set_sizes([28])


def _legend_columns(comparison: Comparison) -> int:
    """Return how many columns of model names fit under a chart that is as wide as a phone."""
    marker_width = 9  # in characters
    return max(1, _LABEL_WIDTH // (max(map(len, comparison.models)) + marker_width))


def shades(comparison: Comparison) -> dict[int, float]:
    """Return how dark each row is in the heat map, from 0 to 1, keyed by `id(row)`.

    The scale spans at least two points of macro-F1, so that noise does not look like a difference.
    """
    scores = [row["macro_f1"] for row in comparison.rows]
    low = min(*scores, max(scores) - 0.02)
    return {id(row): (row["macro_f1"] - low) / (max(scores) - low) for row in comparison.rows}


def _draw_heat_map(axes: Any, comparison: Comparison) -> None:
    """Draw macro-F1 for each recipe and model."""
    row_names, column_names, rows = comparison.score_map()
    shade_of = shades(comparison)
    table = np.full((len(row_names), len(column_names)), np.nan)
    for (name, column_name), row in rows.items():
        y, x = row_names.index(name), column_names.index(column_name)
        table[y, x] = shade_of[id(row)]
        style = {
            "color": "white" if table[y, x] > 0.65 else "black",
            "weight": "bold" if row.get("tied_with_best") else "normal",
        }
        axes.text(x, y, points(row["macro_f1"]) + significance_star(row), ha="center", va="center", **style)
    edges = (np.arange(len(names) + 1) - 0.5 for names in (column_names, row_names))
    axes.pcolormesh(*edges, table, cmap="Blues", vmin=-0.1, vmax=1.1, edgecolors="white")
    axes.set_yticks(range(len(row_names)), map(_wrap_label, row_names))
    is_crowded = sum(map(len, column_names)) > 60
    axes.set_xticks(
        range(len(column_names)),
        map(_wrap_label, column_names),
        **({"rotation": 30, "ha": "right"} if is_crowded else {}),
    )
    axes.set(xlim=(-0.5, len(column_names) - 0.5), ylim=(len(row_names) - 0.5, -0.5))


def time_chart(comparison: Comparison) -> str:
    """Return the chart of score against time as inline SVG, or "" if the rows have no times."""

    def draw(figure: Figure) -> None:
        legend_rows = math.ceil(len(comparison.models) / _legend_columns(comparison))
        has_legend = 1 < len(comparison.models) <= _MAX_LEGEND_ENTRIES
        legend_inches = legend_rows * (_ROW_INCHES + _extra_inches(comparison.models)) if has_legend else 0
        figure.set_size_inches(_PHONE_INCHES, 2.8 + legend_inches)
        _draw_times(figure.subplots(), comparison, has_legend_below=True)

    return inline_svg(draw) if any(map(seconds_of, comparison.rows)) else ""


def combined_figure(comparison: Comparison, format: str) -> bytes:
    """Return all the charts and a caption as one SVG, PDF or PNG file."""
    if not comparison.rows:
        raise DataError("every cell failed, so there is nothing to draw")
    t = comparison.t
    row_names, column_names, _ = comparison.score_map()
    panels = [
        (t("Macro-F1 by recipe and model"), _draw_heat_map, 0.8 + (0.24 + _extra_inches(row_names)) * len(row_names))
    ]
    if changes := [comparison.label_of(row) for row in changed_rows(comparison)]:
        height = 0.9 + (_ROW_INCHES + _extra_inches(changes)) * len(changes)
        panels.append((t("Change from the baseline"), _draw_changes, height))
    if any(map(seconds_of, comparison.rows)):
        panels.append((t("Score against time"), _draw_times, 3.4))
    notes = comparison.description()
    if comparison.is_tested:
        notes += [map_legend(comparison), changes_legend(comparison)]
    caption = [line for note in notes for line in textwrap.wrap(printable(note), 75 if t.language == "zh" else 125)]

    def draw(figure: Figure) -> None:
        heights = [height for *_, height in panels] + [0.1 + 0.18 * len(caption)]
        figure.set_size_inches(max(8.5, 2 + 0.65 * len(column_names)), min(sum(heights), 150))
        *subfigures, caption_area = figure.subfigures(len(heights), height_ratios=heights)
        for subfigure, (title, draw_panel, _) in zip(subfigures, panels, strict=True):
            axes = subfigure.subplots()
            draw_panel(axes, comparison)
            axes.set_title(title, loc="left")
        caption_area.text(0.01, 0.95, "\n".join(caption), va="top", color="#566273")

    return render_figure(draw, format)


def map_legend(comparison: Comparison) -> str:
    return comparison.t(
        "* marks a real difference from the model's baseline. Bold scores are not clearly worse than the best."
    )


def changes_legend(comparison: Comparison) -> str:
    return comparison.t(
        "Lines are 95% intervals, each for one comparison. Filled points are real after Holm's correction."
    )
