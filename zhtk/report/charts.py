"""The page's two charts, as inline SVG."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from zhtk.report import svg
from zhtk.report.comparison import Comparison, model_of, points, recipe_of, seconds_of

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555", "#b3a800")
_LINE_HEIGHT = 17


class _Axis(NamedTuple):
    low: float
    high: float
    start: float
    end: float

    @classmethod
    def around(cls, values: list[float], start: float, end: float, least_span: float) -> "_Axis":
        margin = max(0.06 * (max(values) - min(values)), (least_span - max(values) + min(values)) / 2)
        return cls(min(values) - margin, max(values) + margin, start, end)

    def at(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1)

    def ticks(self) -> list[float]:
        steps = (factor * 10.0**power for power in range(-3, 4) for factor in (1, 2, 5))
        step = next(step for step in steps if (self.high - self.low) / step <= 7)
        return [round(n * step, 6) for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


def _colour(comparison: Comparison, model: str) -> str:
    return _COLOURS[comparison.models.index(model) % len(_COLOURS)]


def changes_chart(comparison: Comparison) -> str:
    rows = [row for row in comparison.rows if row.get("delta") is not None and not row.get("baseline")]
    if not rows:
        return ""
    labels = [f"{model_of(row)} · {recipe_of(row)}" for row in rows]
    spans = [[100 * bound for bound in row.get("delta_ci") or [row["delta"] or 0] * 2] for row in rows]
    left, bottom = 20 + 6.2 * max(map(len, labels)), _LINE_HEIGHT * len(rows) + 8
    axis = _Axis.around([0, *(bound for span in spans for bound in span)], left, left + 300, 1)

    def parts() -> Iterator[str]:
        for tick in axis.ticks():
            yield svg.line(axis.at(tick), 0, axis.at(tick), bottom, "#e4e8ee" if tick else "#566273")
            yield svg.text(axis.at(tick), bottom + 15, f"{tick:+g}" if tick else "0")
        for at, (row, label, (low, high)) in enumerate(zip(rows, labels, spans, strict=True)):
            y, colour = _LINE_HEIGHT * at + 10, _colour(comparison, model_of(row))
            yield svg.text(left - 8, y + 4, label, "end") + svg.line(axis.at(low), y, axis.at(high), y, colour)
            yield svg.point(
                axis.at(100 * (row["delta"] or 0)), y, colour, bool(row.get("significant")), points(row["delta"], True)
            )

    return svg.picture(left + 315, bottom + 22, parts())


def time_chart(comparison: Comparison) -> str:
    rows = [row for row in comparison.rows if seconds_of(row) > 0]
    if not rows:
        return ""
    across = _Axis.around([math.log10(seconds_of(row)) for row in rows], 45, 420, 0.5)
    up = _Axis.around([100 * row["macro_f1"] for row in rows], 265, 8, 2)

    def parts() -> Iterator[str]:
        for tick in up.ticks():
            yield svg.line(across.start, up.at(tick), across.end, up.at(tick)) + svg.text(
                38, up.at(tick) + 4, f"{tick:g}", "end"
            )
        factors = (1, 2, 5) if across.high - across.low < 3 else (1,)
        for seconds in (factor * 10.0**power for power in range(-4, 7) for factor in factors):
            if across.low <= math.log10(seconds) <= across.high:
                x = across.at(math.log10(seconds))
                yield svg.line(x, up.start, x, up.end) + svg.text(x, up.start + 16, f"{seconds:g} s")
        for row in rows:
            x, y = across.at(math.log10(seconds_of(row))), up.at(100 * row["macro_f1"])
            title = f"{model_of(row)} · {recipe_of(row)}: {points(row['macro_f1'])}"
            yield svg.point(x, y, _colour(comparison, model_of(row)), True, title, 7 if row is comparison.best else 4)
        for at, model in enumerate(comparison.models):
            yield svg.text(432, 18 + _LINE_HEIGHT * at, f"● {model}", "start", _colour(comparison, model))

    return svg.picture(
        455 + 7 * max(map(len, comparison.models)), max(288, _LINE_HEIGHT * (len(comparison.models) + 1)), parts()
    )
