"""Terminal reports of `explain`."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from zhtk.core.labels import shown
from zhtk.core.rows import Record, original_texts
from zhtk.report.terminal import facts, table, text
from zhtk.report.text import printable

_LISTED = 5
# By a word's share of the row's largest weight.
_FOR = ((0.6, "bold black on green"), (0.3, "bold green"), (0.08, "green"))
_AGAINST = ((0.6, "bold white on red"), (0.3, "bold red"), (0.08, "red"))


def texts(records: list[Record]) -> Iterator[RenderableType]:
    for record in records:
        if (explanation := record["explanation"]) is None:
            yield facts([("text", original_texts([record])[0]), ("pred", text(f"none: {record['reason']}", "dim"))])
            continue
        words, label = explanation["words"], explanation["label"]
        largest = max(abs(word["weight"]) for word in words) or 1
        line = Text(" ").join(Text(printable(word["word"]), _style(word["weight"] / largest)) for word in words)
        ranked = sorted(words, key=lambda word: -abs(word["weight"]))
        sides = {
            f"for {label}": _listing([word for word in ranked if word["weight"] > 0], "green"),
            "against": _listing([word for word in ranked if word["weight"] < 0], "red"),
        }
        scores = record["score"] if isinstance(record["score"], list) else [record["score"]]
        answer = Text.assemble(text(shown(record["pred"]), "bold"), "  ", shown([f"{score:.2f}" for score in scores]))
        yield facts([("text", line), ("pred", answer), *((name, side) for name, side in sides.items() if side)])


def _style(share: float) -> str:
    return next((style for least, style in (_FOR if share > 0 else _AGAINST) if abs(share) >= least), "dim")


def _listing(words: list[dict[str, Any]], colour: str) -> Text:
    parts = (Text.assemble(text(word["word"], colour), (f" {word['weight']:+.2f}", "dim")) for word in words[:_LISTED])
    return Text("  ").join(parts)


def classes(found: list[dict[str, Any]]) -> Iterator[RenderableType]:
    rows = ([one["label"], " ".join(word["word"] for word in one["words"])] for one in found)
    yield table(["class", "strongest words"], rows)
