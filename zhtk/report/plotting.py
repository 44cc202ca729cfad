"""Runs matplotlib so that class names are never read as maths, and Chinese text has a font."""

import io
import logging
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from zhtk.core.errors import ZhtkError
from zhtk.core.han import CJK
from zhtk.runtime.lazy import import_extra

Figure = Any
_CJK_CHARACTER = re.compile(f"[{CJK}]")
_CHINESE_FONTS = (
    "PingFang SC",
    "Microsoft YaHei",
    "Noto Sans CJK SC",
    "Source Han Sans SC",
    "SimHei",
    "WenQuanYi Micro Hei",
)
# Okabe and Ito's colours, which colour-blind readers can distinguish.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555", "#b3a800")
_STYLE = {
    "font.size": 9,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titleweight": "bold",
    "grid.color": "#e4e8ee",
    "svg.fonttype": "none",  # the viewer draws the text with its own fonts
    "svg.hashsalt": "zhtk",
}


def render_figure(draw: Callable[[Figure], None], format: str) -> bytes:
    """Call `draw` on a new figure, and return the content of an SVG, PDF or PNG file."""
    matplotlib = import_extra("matplotlib", "plot")
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    fonts = ["DejaVu Sans", *filter(None, [_chinese_font()]), "sans-serif"]
    with matplotlib.rc_context(_STYLE | {"font.family": fonts}), warnings.catch_warnings(action="ignore"):
        figure = Figure(layout="constrained")
        draw(figure)
        if (
            format != "svg"
            and not _chinese_font()
            and any(_CJK_CHARACTER.search(text.get_text()) for text in figure.findobj(Text))
        ):
            raise ZhtkError("no installed font has Chinese. Install one, such as Noto Sans CJK, or write an .svg")
        metadata_without_date = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
        content = io.BytesIO()
        figure.savefig(content, format=format, dpi=160, bbox_inches="tight", metadata=metadata_without_date)
    return content.getvalue()


def inline_svg(draw: Callable[[Figure], None]) -> str:
    """Call `draw` on a new figure, and return it as an `<svg>` element for a web page."""
    svg = render_figure(draw, "svg").decode()
    return re.sub(r"<metadata>.*?</metadata>", "", svg[svg.index("<svg") :], flags=re.DOTALL)


def colours(count: int) -> list[Any]:
    """Return `count` different colours."""
    if count <= len(_COLOURS):
        return list(_COLOURS[:count])
    from matplotlib import colormaps

    return [colormaps["turbo"](0.04 + 0.92 * index / (count - 1)) for index in range(count)]


@cache
def _chinese_font() -> str | None:
    """Return the name of an installed font that has Chinese characters, or None."""
    from matplotlib import font_manager

    manager = font_manager.fontManager
    if installed := {font.name for font in manager.ttflist}.intersection(_CHINESE_FONTS):
        return min(installed, key=_CHINESE_FONTS.index)
    for path in sorted(font_manager.findSystemFonts()):  # includes fonts that are newer than matplotlib's list
        with suppress(OSError, RuntimeError):
            if (font := font_manager.get_font(path)).get_char_index(ord("发")):
                manager.addfont(path)
                return str(font.family_name)
    return None
