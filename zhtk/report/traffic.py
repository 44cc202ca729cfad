"""The terminal report of `drift`."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from zhtk.analysis.drift import Drift
from zhtk.core.errors import plural
from zhtk.report.terminal import table, text

_CLASSES, _WORDS = 5, 8


def drift(found: Drift) -> Iterator[RenderableType]:
    def verdict(is_drifted: bool) -> Text:
        return text("drifted", "bold red") if is_drifted else text("as before", "green")

    shares, words = found["class_shares"], found["new_words"]
    rows = [["class shares", verdict(shares["drifted"]), f"{shares['moved']:.1%} of rows have moved"]]
    for name, check in ("score of 0.8 or more", found["confidence"]), ("unfamiliar texts", found["unfamiliar"]):
        if check:
            rows.append([name, verdict(check["drifted"]), f"{check['before']:.1%} in training, {check['now']:.1%} now"])
    if words:
        listed = " ".join(f"{one['word']} ({one['rows']})" for one in words["words"][:_WORDS])
        rows.append(["new words", verdict(words["drifted"]), listed])
    yield table(["", "", ""], rows, f"{plural(found['compared'], 'different text')} of {plural(found['rows'], 'row')}")
    moved = sorted(shares["classes"].items(), key=lambda pair: -abs(pair[1]["now"] - pair[1]["before"]))[:_CLASSES]
    cells = ([name, f"{one['before']:.1%}", f"{one['now']:.1%}"] for name, one in moved)
    yield table(["class", ">training", ">now"], cells, "Largest changes of share")
    if found["candidates"]:
        candidates = (
            [
                f"{one['rows']:,}",
                Text("\n").join([text(" ".join(one["keywords"]), "bold"), *map(text, one["examples"])]),
            ]
            for one in found["candidates"]
        )
        yield table([">rows", "keywords and examples"], candidates, "Candidate new classes")
    if found["drifted"]:
        yield text("The traffic has drifted. Label some of it (zhtk audit --unsure), and train again.", "bold")
