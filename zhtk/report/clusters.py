"""Clusters as a terminal table, a dendrogram or a map."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.console import RenderableType
from rich.text import Text

from zhtk.core.errors import plural
from zhtk.report.plotting import Figure, colours, drawn, inline_svg
from zhtk.report.terminal import MOST_CLASSES, facts, table, text
from zhtk.report.text import printable
from zhtk.report.web import document

if TYPE_CHECKING:
    from zhtk.analysis.cluster import Clustering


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


def plot(found: dict[str, Any], clustering: "Clustering", format: str) -> bytes:
    draw = partial(_dendrogram if clustering.cells is None else _map, found, clustering)
    return document("zhtk cluster", "zh", [inline_svg(draw)], []).encode() if format == "html" else drawn(draw, format)


def _caption(one: dict[str, Any]) -> str:
    return printable(f"{one['cluster']} · {plural(one['rows'], 'row')} · {' '.join(one['keywords'][:6])}")


def _dendrogram(found: dict[str, Any], clustering: "Clustering", figure: Figure) -> None:
    from scipy.cluster.hierarchy import dendrogram

    assert clustering.tree is not None
    figure.set_size_inches(8, min(0.5 + 0.22 * found["k"], 150))
    axes, captions = figure.subplots(), list(map(_caption, found["clusters"]))
    if len(clustering.tree):
        joins = np.column_stack([clustering.tree, np.full(len(clustering.tree), 2)]).astype(np.float64)
        shape = {"orientation": "left", "leaf_font_size": 9, "link_color_func": lambda _: "#566273"}
        dendrogram(joins, ax=axes, labels=captions, **shape)
    else:
        axes.set_yticks([0], captions)
    axes.set_xticks([])
    axes.spines[:].set_visible(False)


def _map(found: dict[str, Any], clustering: "Clustering", figure: Figure) -> None:
    """A cell's area shows its rows."""
    assert clustering.cells is not None
    cells, first, sizes = np.unique(clustering.cells, return_index=True, return_counts=True)
    figure.set_size_inches(9, min(max(4.5, 0.2 * found["k"]), 150))
    axes, areas = figure.subplots(), (260 / clustering.side) ** 2 * sizes / sizes.max()
    for one, colour in zip(found["clusters"], colours(found["k"]), strict=True):
        is_own = clustering.clusters[first] == one["cluster"]
        axes.scatter(*np.divmod(cells[is_own], clustering.side), areas[is_own], color=colour, label=_caption(one))
    for handle in axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False).legend_handles:
        handle.set_sizes([40])
    axes.set_aspect("equal")
    axes.set_axis_off()
