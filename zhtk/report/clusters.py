"""Clusters as a terminal table, a dendrogram or a map."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.console import RenderableType
from rich.text import Text

from zhtk.core.errors import plural
from zhtk.report import svg
from zhtk.report.terminal import MOST_CLASSES, facts, table, text

if TYPE_CHECKING:
    from zhtk.analysis.cluster import Clustering

_ROW = 22
_TREE_WIDTH = 300
_CAPTION_WIDTH = 520
_CELL = 26


def summary(found: dict[str, Any]) -> Iterator[RenderableType]:
    def row(one: dict[str, Any]) -> list[object]:
        about = Text("\n").join([text(" ".join(one["keywords"]), "bold"), *(text(line) for line in one["typical"][:2])])
        label = f"{one['label']} {one['purity']:.0%}" if "label" in one else ""
        return [one["cluster"], f"{one['rows']:,}", *[label] * ("nmi" in found), about]

    title = f"The {MOST_CLASSES} largest of {found['k']:,} clusters" * (found["k"] > MOST_CLASSES)
    headers = [">cluster", ">rows", *["commonest label"] * ("nmi" in found), "keywords and typical texts"]
    yield table(headers, map(row, found["clusters"][:MOST_CLASSES]), title)
    rows: list[tuple[str, object]] = [("clusters", f"{found['k']:,}, by {found['method']}")]
    if found["unplaced"]:
        rows.append(("in none", f"{plural(found['unplaced'], 'row')}, empty or like no other"))
    yield facts(rows + [(name, f"{found[name.lower()]:.3f}") for name in ("NMI", "purity") if name.lower() in found])


def plot(found: dict[str, Any], clustering: "Clustering", is_page: bool) -> str:
    picture = _dendrogram(found, clustering) if clustering.cells is None else _map(found, clustering)
    return f'<!doctype html>\n<meta charset="utf-8"><title>zhtk cluster</title>\n{picture}\n' if is_page else picture


def _colour(cluster: int) -> str:
    return f"hsl({round(137.5 * cluster) % 360}, 60%, {(45, 62, 34)[cluster % 3]}%)"


def _caption(one: dict[str, Any], x: float, y: float) -> str:
    words = f"{one['cluster']} · {plural(one['rows'], 'row')} · {' '.join(one['keywords'][:6])}"
    dot = svg.point(x, y, _colour(one["cluster"]), True, "\n".join(one["typical"]), 5)
    return dot + svg.text(x + 12, y + 4, words, "start", "#1c2430")


def _dendrogram(found: dict[str, Any], clustering: "Clustering") -> str:
    assert clustering.tree is not None
    count, joins = found["k"], [(int(one), int(other), height) for one, other, height in clustering.tree.tolist()]
    order, waiting = [], [count + len(joins) - 1]
    while waiting:
        if (node := waiting.pop()) < count:
            order.append(node)
        else:
            waiting += joins[node - count][1::-1]
    places = {leaf: (_TREE_WIDTH + 10.0, _ROW * (at + 1.0)) for at, leaf in enumerate(order)}
    parts = []
    highest = max((height for *_, height in joins), default=0) or 1
    for node, (one, other, height) in enumerate(joins, count):
        x = round(10 + _TREE_WIDTH * (1 - height / highest), 1)
        places[node] = x, (places[one][1] + places[other][1]) / 2
        parts += [svg.line(x, places[child][1], *places[child], "#566273") for child in (one, other)]
        parts.append(svg.line(x, places[one][1], x, places[other][1], "#566273"))
    parts += [_caption(found["clusters"][leaf], *places[leaf]) for leaf in order]
    return svg.picture(_TREE_WIDTH + _CAPTION_WIDTH, _ROW * (count + 1), parts)


def _map(found: dict[str, Any], clustering: "Clustering") -> str:
    """A cell's area shows its rows."""
    assert clustering.cells is not None
    cells, first, sizes = np.unique(clustering.cells, return_index=True, return_counts=True)
    parts, width = [], _CELL * (clustering.side + 1)
    for cell, cluster, size in zip(cells.tolist(), clustering.clusters[first].tolist(), sizes.tolist(), strict=True):
        y, x = (_CELL * (1 + at) for at in divmod(cell, clustering.side))
        radius = round(2 + (_CELL / 2 - 2) * (size / sizes.max()) ** 0.5, 1)
        parts.append(svg.point(x, y, _colour(cluster), True, f"cluster {cluster}: {plural(size, 'row')}", radius))
    parts += [_caption(one, width + 15, _ROW * (at + 1)) for at, one in enumerate(found["clusters"])]
    return svg.picture(width + _CAPTION_WIDTH, max(width, _ROW * (found["k"] + 1)), parts)
