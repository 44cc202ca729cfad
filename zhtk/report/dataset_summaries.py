"""Builds the terminal reports of `zhtk stats`, `zhtk split` and `zhtk lexicon list`."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType

from zhtk.core.errors import plural
from zhtk.report.terminal import MAX_CLASSES_SHOWN, bar, class_sizes, fact_list, table, text


def stats_report(stats: dict[str, Any]) -> Iterator[RenderableType]:
    """Yield the report of `zhtk stats`: the main statistics, and then a table for each topic."""

    def warning(count: int, message: str) -> object:
        return text(f"{count:,}{message if count else ''}", "yellow" if count else "")

    def length_summary(unit: str) -> str:
        return "median {median:,}, mean {mean:,.1f}, from {min:,} to {max:,}".format(**stats["length"][unit])

    seg_note = " (segmented with seg's defaults)" if stats["segmented_here"] else ""
    yield fact_list(
        [
            ("rows", f"{stats['rows']:,}"),
            ("classes", f"{len(stats['classes']):,}"),
            ("unlabelled", warning(stats["unlabelled"], "")),
            ("empty", warning(stats["empty"], "")),
            ("duplicates", warning(stats["duplicates"], ", ignoring punctuation, width and case")),
            ("conflicts", warning(stats["conflicts"], " texts with more than one label")),
            ("characters", length_summary("characters")),
            ("tokens", length_summary("tokens") + seg_note),
            ("vocabulary", f"{stats['vocabulary']:,}, of which {stats['seen_once']:,} occur once"),
        ]
    )
    if stats["classes"]:
        yield class_sizes(stats["classes"])
    bins = [(f"{entry['from']:,}-{entry['to']:,}", entry["rows"]) for entry in stats["length_histogram"]]
    yield _bar_table([">characters", ">rows"], bins, "Length")
    growth = [(f"{entry['rows']:,}", entry["vocabulary"]) for entry in stats["vocabulary_growth"]]
    yield _bar_table([">rows read", ">vocabulary"], growth, "Vocabulary growth")
    yield _bar_table(
        ["token", ">count"], [(entry["token"], entry["count"]) for entry in stats["commonest"]], "Commonest tokens"
    )
    if stats["typical"]:
        largest = sorted(stats["typical"], key=lambda name: -stats["classes"][name])[:MAX_CLASSES_SHOWN]
        yield table(
            ["class", "tokens"], ([name, " ".join(stats["typical"][name])] for name in largest), "Typical tokens"
        )
    if stats["conflicts"]:
        rows = ([entry["text"], ", ".join(entry["labels"])] for entry in stats["conflict_examples"])
        yield table(["text", "labels"], rows, "Equal texts with different labels")


def _bar_table(headers: list[str], rows: list[tuple[str, int]], title: str) -> RenderableType:
    """Return a table of names and counts, with a bar for each count."""
    max_count = max([1, *(count for _, count in rows)])
    return table([*headers, ""], ([name, f"{count:,}", bar(count / max_count)] for name, count in rows), title)


def split_report(splits: dict[str, dict[str, Any]]) -> Iterator[RenderableType]:
    rows = ([name, f"{split['rows']:,}", f"{split['classes']:,}", split["file"]] for name, split in splits.items())
    yield table(["split", ">rows", ">classes", "file"], rows)


def lexicon_list(entries: list[dict[str, Any]]) -> Iterator[RenderableType]:
    rows = ([entry["name"], plural(entry["stop"], "word"), entry["terms"], entry["about"]] for entry in entries)
    yield table(["name", ">stop", ">terms", ""], rows)
