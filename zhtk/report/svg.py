"""The shapes that charts are drawn from."""

from collections.abc import Iterable
from html import escape

from zhtk.report.text import printable

_FONT = "system-ui, 'PingFang SC', 'Microsoft YaHei', 'Noto Sans CJK SC', sans-serif"


def _escaped(words: str) -> str:
    """XML has no way to write a control character."""
    return escape("\n".join(map(printable, words.split("\n"))))


def text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#566273") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{_escaped(words)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, colour: str = "#e4e8ee") -> str:
    return f'<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}" stroke="{colour}" stroke-width="1.3"/>'


def point(x: float, y: float, colour: str, is_filled: bool, title: str, radius: float = 4) -> str:
    style = f'r="{radius}" stroke="{colour}" stroke-width="1.5" fill="{colour if is_filled else "#fff"}"'
    return f'<circle cx="{x}" cy="{y}" {style}><title>{_escaped(title)}</title></circle>'


def picture(width: float, height: float, parts: Iterable[str]) -> str:
    size = f'width="{width}" viewBox="0 0 {width} {height}"'
    style = f'style="font: 12px {_FONT}; background: #fff"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style} role="img">{"".join(parts)}</svg>'
