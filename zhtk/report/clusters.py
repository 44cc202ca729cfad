"""Shows the result of `zhtk cluster` as a terminal table, a dendrogram or a map."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.console import RenderableType
from rich.text import Text

from zhtk.core.errors import plural
from zhtk.report.html_elements import document
from zhtk.report.plotting import Figure, colours, inline_svg, render_figure
from zhtk.report.terminal import MAX_CLASSES_SHOWN, fact_list, table, text
from zhtk.report.terminal_escapes import printable

if TYPE_CHECKING:
    from zhtk.analysis.cluster import Clustering


def summary_report(summary: dict[str, Any]) -> Iterator[RenderableType]:
    """Yield a table of the largest clusters, and then a summary of the whole clustering."""
    has_labels = "nmi" in summary

    def row(cluster: dict[str, Any]) -> list[object]:
        description = Text("\n").join(
            [text(" ".join(cluster["keywords"]), "bold"), *(text(line) for line in cluster["typical"][:2])]
        )
        cells: list[object] = [cluster["cluster"], f"{cluster['rows']:,}"]
        if has_labels:
            cells.append(f"{cluster['label']} {cluster['purity']:.0%}" if "label" in cluster else "")
        return [*cells, description]

    title = f"The {MAX_CLASSES_SHOWN} largest of {summary['k']:,} clusters" if summary["k"] > MAX_CLASSES_SHOWN else ""
    label_headers = ["commonest label"] if has_labels else []
    headers = [">cluster", ">rows", *label_headers, "keywords and typical texts"]
    yield table(headers, map(row, summary["clusters"][:MAX_CLASSES_SHOWN]), title)
    rows: list[tuple[str, object]] = [("clusters", f"{summary['k']:,}, by {summary['method']}")]
    if summary["unplaced"]:
        rows.append(("no cluster", f"{plural(summary['unplaced'], 'row')}, empty or unlike all others"))
    yield fact_list(
        rows + [(name, f"{summary[name.lower()]:.3f}") for name in ("NMI", "purity") if name.lower() in summary]
    )


def plot(summary: dict[str, Any], clustering: "Clustering", format: str) -> bytes:
    """Return the content of a --plot file: the map for a self-organising map, else the dendrogram."""
    draw = partial(_draw_dendrogram if clustering.cells is None else _draw_map, summary, clustering)
    return (
        document("zhtk cluster", "zh", [inline_svg(draw)], []).encode()
        if format == "html"
        else render_figure(draw, format)
    )


def _caption(cluster: dict[str, Any]) -> str:
    return printable(f"{cluster['cluster']} · {plural(cluster['rows'], 'row')} · {' '.join(cluster['keywords'][:6])}")


def _draw_dendrogram(summary: dict[str, Any], clustering: "Clustering", figure: Figure) -> None:
    from scipy.cluster.hierarchy import dendrogram

    assert clustering.tree is not None
    figure.set_size_inches(8, min(0.5 + 0.22 * summary["k"], 150))
    axes = figure.subplots()
    captions = list(map(_caption, summary["clusters"]))
    if len(clustering.tree):
        linkage_matrix = np.column_stack([clustering.tree, np.full(len(clustering.tree), 2)]).astype(np.float64)
        style = {"orientation": "left", "leaf_font_size": 9, "link_color_func": lambda _: "#566273"}
        dendrogram(linkage_matrix, ax=axes, labels=captions, **style)
    else:
        axes.set_yticks([0], captions)
    axes.set_xticks([])
    axes.spines[:].set_visible(False)


def _draw_map(summary: dict[str, Any], clustering: "Clustering", figure: Figure) -> None:
    """Draw a self-organising map. The area of each circle shows how many rows are in that unit of the map."""
    assert clustering.cells is not None
    cells, first_point, sizes = np.unique(clustering.cells, return_index=True, return_counts=True)
    figure.set_size_inches(9, min(max(4.5, 0.2 * summary["k"]), 150))
    axes = figure.subplots()
    areas = (260 / clustering.side) ** 2 * sizes / sizes.max()
    for cluster, colour in zip(summary["clusters"], colours(summary["k"]), strict=True):
        is_in_cluster = clustering.clusters[first_point] == cluster["cluster"]
        axes.scatter(
            *np.divmod(cells[is_in_cluster], clustering.side),
            areas[is_in_cluster],
            color=colour,
            label=_caption(cluster),
        )
    for handle in axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False).legend_handles:
        handle.set_sizes([40])
    axes.set_aspect("equal")
    axes.set_axis_off()
