"""Compares part-of-speech tags and keywords with jieba's, and finds near-duplicates among a million titles.

Arguments choose the parts to run: jieba near.
"""

import random
from collections import Counter

from harness import PEERS, data, header, measure, race, records, row, run_parts, titles, written


def items(record):
    """Count a record's keywords or, if it has none, its (token, tag) pairs."""
    return Counter(record["keywords"] if "keywords" in record else zip(record["tokens"], record["pos"], strict=True))


def jieba():
    header("what", "titles", "zhtk, s", "jieba, s", "times as fast", "its words found too, %", "equal rows, %")
    for ours, theirs, rows in (
        ("seg --pos", "pos", 30_000),
        ("keywords", "tfidf", 114_937),
        ("keywords --method textrank", "textrank", 30_000),
    ):
        path = data("thucnews", rows=rows)
        times = race(f"zhtk {ours} < {path} > a", f"python {PEERS}/jieba_inspect.py {theirs} < {path} > b", repeats=1)
        pairs = [(items(one), items(other)) for one, other in zip(records("a"), records("b"), strict=True)]
        recall = sum((one & other).total() for one, other in pairs) / sum(other.total() for _, other in pairs)
        equal = sum(one == other for one, other in pairs) / len(pairs)
        row(f"`{ours}`", f"{rows:,}", *times, f"{times[1] / times[0]:.1f}", f"{100 * recall:.1f}", f"{100 * equal:.1f}")


def near():
    """Add 10,000 copies with one character changed, and count how many `dedup --near` removes."""
    draw = random.Random(0)
    rows = records(titles(990_000))
    planted = []
    for original in draw.sample(rows, 10_000):
        text, new = original["text"], chr(draw.randrange(0x4E00, 0x9FA5))
        position = draw.randrange(len(text))
        edit = draw.choice([new, "", new + text[position]])
        planted.append(original | {"text": text[:position] + edit + text[position + 1 :], "planted": True})
    seconds, megabytes = measure(f"zhtk dedup --near {written(rows + planted)} -o kept.jsonl")
    missed = sum("planted" in record for record in records("kept.jsonl"))
    print(f"\ndedup --near: {100 - missed / 100:.1f}% of planted edits, in {seconds:.1f} s and {megabytes:.0f} MB")


run_parts([jieba, near])
