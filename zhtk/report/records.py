"""Records for people: token boundaries visible, and what the steps removed struck out."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate

from rich.console import RenderableType
from rich.text import Text

from zhtk.core.errors import excerpt
from zhtk.core.labels import folded_set, listed
from zhtk.core.labels import shown as label_text
from zhtk.core.rows import Record, original_texts
from zhtk.report.terminal import bar, facts, table, text
from zhtk.report.text import printable

_MOST_CHARACTERS = 400


def rows(numbered: list[tuple[int, Record]], is_styled: bool) -> Iterator[RenderableType]:
    present = set().union(*(record for _, record in numbered))
    fields: list[str] = [
        name for name in ("query", "similarity", "label", "suggested", "cluster", "pred", "keywords") if name in present
    ]
    fields += ["score"] * ({"pred", "score"} <= present)
    cells = (
        [text(number, "dim"), *(_field(record, name) for name in fields), _text(record, is_styled)]
        for number, record in numbered
    )
    yield table([">row", *(">score" if name == "score" else name for name in fields), "text"], cells)


def predictions(records: list[Record]) -> Iterator[RenderableType]:
    for record in records:
        answer = Text.assemble(
            text("none" if record["pred"] in (None, []) else label_text(record["pred"]), "bold"),
            "  ",
            _field(record, "score"),
        )
        reason = [("reason", text(record["reason"], "yellow"))] if "reason" in record else []
        top = [
            (f"{one['score']:.2f}", Text.assemble(text(one["label"]), " ", bar(one["score"], 12)))
            for one in record.get("top", ())
        ]
        yield facts([("text", record["text"]), ("pred", answer), *reason, *top])


def review(records: list[Record]) -> Iterator[RenderableType]:
    """The rows of `audit`."""
    fields = ["label", "suggested", "doubt"] if records and "doubt" in records[0] else ["pred", "score"]
    cells = (
        [
            text(" ".join(str(record[name]) for name in ("file", "sheet", "line") if record.get(name)), "dim"),
            *(_field(record, name) for name in fields),
            excerpt(original_texts([record])[0], _MOST_CHARACTERS),
        ]
        for record in records
    )
    yield table(["line", *(f">{name}" if name in ("doubt", "score") else name for name in fields), "text"], cells)
    yield text("To label these in Excel, add -o FILE.xlsx, and give that file to train beside the first.", "dim")


def _field(record: Record, name: str) -> Text:
    value = record.get(name)
    if value is None:
        return text("-", "dim")
    if name == "pred" and (label := folded_set(record.get("label"))) is not None:
        return text(label_text(value), "green" if label == folded_set(value) else "red")
    return text(
        label_text(
            [
                f"{part:.2f}" if name in ("score", "doubt", "similarity") and type(part) is float else part
                for part in listed(value)
            ]
        )
    )


def _text(record: Record, is_styled: bool) -> Text:
    tokens = record["tokens"] if "tokens" in record else [record.get("text", "")]
    whole = "".join(tokens)
    original = original_texts([record])[0]
    result = whole[:_MOST_CHARACTERS]
    is_cut_short = len(whole) > len(result)
    removed = _removed(original[: 2 * _MOST_CHARACTERS], result) if "_steps" in record else {}
    if is_cut_short:
        removed.pop(len(result), None)
    boundaries = set(accumulate(map(len, tokens))) if "tokens" in record else set()
    shown = Text()
    for at in range(len(result) + 1):
        bar = "|" if "tokens" in record and (at in boundaries or at == 0) else ""
        if at in removed:
            shown.append(bar if at else "", "dim cyan")
            # Without styles, the marks are those of `git diff --word-diff`.
            gone = printable(removed[at])
            shown.append(gone if is_styled else f"[-{gone}-]", "strike dim red")
        if at < len(result):
            shown.append(bar if shown else "", "dim cyan")
            shown.append(printable(result[at]))
    return shown.append("…" if is_cut_short else "", "dim")


def _removed(original: str, result: str) -> dict[int, str]:
    """What is gone from the original, by its place in the result. A character swapped for another is not."""
    changes = SequenceMatcher(None, original.lower(), result.lower(), autojunk=False).get_opcodes()
    return {
        place: gone
        for change, start, end, place, place_end in changes
        if change in ("delete", "replace")
        and (gone := original[start:end].strip())
        and len("".join(gone.split())) > len(result[place:place_end].strip())
    }
