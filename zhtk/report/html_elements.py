"""Provides the HTML elements that report pages are built from. A page needs no script, font or other file."""

from collections.abc import Iterable, Sequence
from html import escape

from zhtk.report.plain_table import Table
from zhtk.report.terminal_escapes import printable

_STYLE = """
body { font: 15px/1.5 system-ui, "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", sans-serif;
       color: #1c2430; background: #fff; max-width: 1180px; margin: 2em auto; padding: 0 1.5em }
h1 { font-size: 1.5em } h2 { font-size: 1.05em; margin: 0 0 .4em }
main { display: flex; flex-wrap: wrap; gap: 2em 3em; margin-top: 2em; align-items: flex-start }
section { max-width: 100%; overflow-x: auto } .wide { flex-basis: 100% } .lead { font-size: 1.15em; font-weight: 600 }
pre { background: #f1f4f8; padding: .6em 1em; border-radius: 6px; white-space: pre-wrap; overflow-wrap: anywhere }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .92em }
th, td { padding: .2em .7em; text-align: left; vertical-align: top } th { font-weight: 500; color: #566273 }
.list tr { border-bottom: 1px solid #e4e8ee } .list td { white-space: pre-line }
.list .number { text-align: right; white-space: nowrap }
.map td { text-align: center; border: 2px solid #fff } .map th[scope=row] { text-align: right; white-space: nowrap }
.map th[scope=col] { text-align: center }
.tall th[scope=col] { writing-mode: vertical-lr; text-align: right; padding: .4em .2em }
.tall td { padding: .1em .25em; min-width: 1.2em } .tall { font-size: .8em }
.warnings { background: #fff6df; border-left: 4px solid #d9960a; padding: .6em 1em .6em 2em; overflow-wrap: anywhere }
.legend { color: #566273; font-size: .85em; max-width: 40em } svg { max-width: 100%; height: auto }
"""


def escape_html(text: object) -> str:
    """Return the text escaped for HTML. Control characters other than line breaks are escaped too."""
    return escape("\n".join(map(printable, str(text).split("\n"))))


def document(title: str, language: str, opening: Iterable[str], sections: Iterable[str]) -> str:
    """Return a whole page. `opening` is the HTML under the title, and `sections` come next."""
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    return "\n".join(
        [
            f'<!doctype html>\n<html lang="{language}"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width">',
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
            f"<title>{escape_html(title)}</title><style>{_STYLE}</style><h1>{escape_html(title)}</h1>",
            *opening,
            "<main>",
            *filter(None, sections),
            "</main></html>\n",
        ]
    )


def paragraph(text: str, css_class: str = "") -> str:
    return f'<p class="{css_class}">{escape_html(text)}</p>' if text else ""


def warning_list(warnings: Iterable[str]) -> str:
    """Return the warnings in a box that stands out, or nothing if there are none."""
    items = "".join(f"<li>{escape_html(warning)}</li>" for warning in warnings)
    return f'<ul class="warnings">{items}</ul>' if items else ""


def section(title: str, body: str, legend: str = "", is_wide: bool = False) -> str:
    """Return a section with a heading and a legend, or nothing if `body` is empty. `body` is HTML."""
    attribute = ' class="wide"' if is_wide else ""
    return (
        f"<section{attribute}><h2>{escape_html(title)}</h2>{body}{paragraph(legend, 'legend')}</section>"
        if body
        else ""
    )


def table_section(table: Table, is_wide: bool = False) -> str:
    """Return a table as a section, or nothing if it has no rows."""
    attributes = [' class="number"' if header.startswith(">") else "" for header in table.headers]

    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(
            f"<{tag}{attribute}>{escape_html(cell)}</{tag}>" for attribute, cell in zip(attributes, cells, strict=True)
        )

    head = line("th", [header.removeprefix(">") for header in table.headers])
    body = f'<table class="list">{head}{"".join(line("td", row) for row in table.rows)}</table>'
    return section(table.title, body if table.rows else "", table.legend, is_wide)


def heat_map_cell(text: str, strength: float, is_bold: bool = False) -> str:
    """Return a cell of a heat map. A positive `strength` (up to 1) is blue, and a negative one (to -1) is red."""
    colour = "33,102,172" if strength >= 0 else "178,24,43"
    style = f"background:rgba({colour},{abs(strength):.2f})"
    if abs(strength) > 0.6:
        style += ";color:#fff"
    if is_bold:
        style += ";font-weight:700"
    return f'<td style="{style}">{escape_html(text)}</td>'


def heat_map(
    rows: Sequence[str], columns: Sequence[str], cells: dict[tuple[str, str], str], css_class: str = ""
) -> str:
    """Return a heat map as a table. `cells` has the results of `heat_map_cell`, keyed by row name and column name."""
    head = "".join(f'<th scope="col">{escape_html(name)}</th>' for name in columns)
    lines = (
        f'<tr><th scope="row">{escape_html(row)}</th>'
        + "".join(cells.get((row, column), "<td></td>") for column in columns)
        for row in rows
    )
    return f'<table class="map {css_class}"><tr><td></td>{head}{"".join(lines)}</table>'
