"""Draws docs/labels.svg from the table of scores by labelled rows in docs/benchmarks.md."""

import math
from itertools import pairwise
from pathlib import Path

from zhtk.report import svg

COLOURS = {"linear": "#566273", "wordvec": "#1f77b4", "semantic": "#d9730d"}
LEFT, RIGHT, TOP, BOTTOM = 50, 470, 30, 250
LOWEST, HIGHEST = 30, 90

page = (Path(__file__).parent / "benchmarks.md").read_text(encoding="utf-8")
table = page[page.index("| labelled rows, mean of the seven") :].split("\n\n")[0]
head, _, *lines = ([cell.strip(" `") for cell in line.strip("|").split("|")] for line in table.splitlines())
sizes = [int(cell.replace(",", "")) for cell in head[1:]]


def x(size: int) -> float:
    return round(LEFT + (RIGHT - LEFT) * math.log(size / sizes[0], sizes[-1] / sizes[0]), 1)


def y(score: float) -> float:
    return round(BOTTOM - (BOTTOM - TOP) * (score - LOWEST) / (HIGHEST - LOWEST), 1)


parts = [svg.text(10, 16, "macro-F1, mean of seven data sets", "start"), svg.text(260, BOTTOM + 38, "labelled rows")]
for score in range(LOWEST, HIGHEST + 1, 10):
    parts += [svg.line(LEFT, y(score), RIGHT, y(score)), svg.text(LEFT - 10, y(score) + 4, str(score), "end")]
parts += [svg.text(x(size), BOTTOM + 18, f"{size:,}") for size in sizes]
for kind, *cells in lines:
    points = [(x(size), y(float(cell))) for size, cell in zip(sizes, cells, strict=True)]
    parts += [svg.line(*start, *end, COLOURS[kind]) for start, end in pairwise(points)]
    parts += [svg.point(*at, COLOURS[kind], True, f"{kind}: {cell}") for at, cell in zip(points, cells, strict=True)]
    parts.append(svg.text(RIGHT + 12, points[-1][1] + 4, kind, "start", COLOURS[kind]))
print(svg.picture(550, BOTTOM + 48, parts))
