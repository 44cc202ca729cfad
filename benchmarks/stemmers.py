"""Checks `stem` against Snowball's reference lists of words and their stems."""

import gzip
import json

from harness import DATA, WORK, header, records, row, sh

header("algorithm", "words", "matching stems")
for algorithm in "porter", "lovins":
    with gzip.open(DATA / "reference" / "stemmers" / f"{algorithm}.tsv.gz", "rt", encoding="utf-8") as file:
        pairs = [line.rstrip("\n").split("\t") for line in file]
    (WORK / "words.jsonl").write_text("".join(json.dumps({"text": word, "tokens": [word]}) + "\n" for word, _ in pairs))
    sh(f"zhtk stem --algorithm {algorithm} words.jsonl > stems.jsonl")
    stems = ["".join(record["tokens"]) for record in records(WORK / "stems.jsonl")]
    matches = sum(ours == stem for ours, (_, stem) in zip(stems, pairs, strict=True))
    row(algorithm, f"{len(pairs):,}", f"{matches:,}")
