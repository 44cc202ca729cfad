"""Draws docs/labels.svg from the table of scores by labelled rows in docs/benchmarks.md."""

from pathlib import Path

from zhtk.report.plotting import inline_svg

COLOURS = {"linear": "#566273", "wordvec": "#1f77b4", "semantic": "#d9730d"}

page = (Path(__file__).parent / "benchmarks.md").read_text(encoding="utf-8")
table = page[page.index("| labelled rows, mean of the seven") :].split("\n\n")[0]
head, _, *lines = ([cell.strip(" `") for cell in line.strip("|").split("|")] for line in table.splitlines())
sizes = [int(cell.replace(",", "")) for cell in head[1:]]


def draw(figure) -> None:
    figure.set_size_inches(5.6, 3)
    axes = figure.subplots()
    for kind, *cells in lines:
        axes.plot(sizes, list(map(float, cells)), "o-", color=COLOURS[kind])
        axes.annotate(kind, (sizes[-1], float(cells[-1])), (8, -3), textcoords="offset points", color=COLOURS[kind])
    axes.set(xscale="log", xlabel="labelled rows", ylabel="macro-F1, mean of seven data sets")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.minorticks_off()
    axes.grid(axis="y")


print(inline_svg(draw))
