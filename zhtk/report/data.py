"""Terminal reports of `stats`, `split` and `lexicon list`."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType

from zhtk.core.errors import plural
from zhtk.report.terminal import MOST_CLASSES, bar, class_sizes, facts, table, text


def statistics(found: dict[str, Any]) -> Iterator[RenderableType]:
    def warning(count: int, message: str) -> object:
        return text(f"{count:,}{message if count else ''}", "yellow" if count else "")

    def spread(unit: str) -> str:
        return "median {median:,}, mean {mean:,.1f}, from {min:,} to {max:,}".format(**found["length"][unit])

    cut = " (cut here with seg's defaults)" if found["segmented_here"] else ""
    yield facts(
        [
            ("rows", f"{found['rows']:,}"),
            ("classes", f"{len(found['classes']):,}"),
            ("unlabelled", warning(found["unlabelled"], "")),
            ("empty", warning(found["empty"], "")),
            ("duplicates", warning(found["duplicates"], ", ignoring punctuation, width and case")),
            ("conflicts", warning(found["conflicts"], " texts with more than one label")),
            ("characters", spread("characters")),
            ("tokens", spread("tokens") + cut),
            ("vocabulary", f"{found['vocabulary']:,}, of which {found['seen_once']:,} occur once"),
        ]
    )
    if found["classes"]:
        yield class_sizes(found["classes"])
    bins = [(f"{part['from']:,}-{part['to']:,}", part["rows"]) for part in found["length_histogram"]]
    yield _bars([">characters", ">rows"], bins, "Length")
    growth = [(f"{part['rows']:,}", part["vocabulary"]) for part in found["vocabulary_growth"]]
    yield _bars([">rows read", ">vocabulary"], growth, "Vocabulary growth")
    yield _bars(
        ["token", ">count"], [(part["token"], part["count"]) for part in found["commonest"]], "Commonest tokens"
    )
    if found["typical"]:
        largest = sorted(found["typical"], key=lambda name: -found["classes"][name])[:MOST_CLASSES]
        yield table(
            ["class", "tokens"], ([name, " ".join(found["typical"][name])] for name in largest), "Typical tokens"
        )
    if found["conflicts"]:
        rows = ([part["text"], ", ".join(part["labels"])] for part in found["conflict_examples"])
        yield table(["text", "labels"], rows, "Equal texts with different labels")


def _bars(headers: list[str], rows: list[tuple[str, int]], title: str) -> RenderableType:
    most = max([1, *(count for _, count in rows)])
    return table([*headers, ""], ([name, f"{count:,}", bar(count / most)] for name, count in rows), title)


def parts(found: dict[str, dict[str, Any]]) -> Iterator[RenderableType]:
    rows = ([name, f"{part['rows']:,}", f"{part['classes']:,}", part["file"]] for name, part in found.items())
    yield table(["part", ">rows", ">classes", "file"], rows)


def lexicons(found: list[dict[str, Any]]) -> Iterator[RenderableType]:
    rows = ([part["name"], plural(part["stop"], "word"), part["terms"], part["about"]] for part in found)
    yield table(["name", ">stop", ">terms", ""], rows)
