"""Normalises, segments, and drops stop words and symbols, with jieba. Argument: a stop list."""

import sys
import unicodedata
from pathlib import Path

import jieba
import orjson

stop = set(Path(sys.argv[1]).read_text(encoding="utf-8").split())
for line in sys.stdin.buffer:
    record = orjson.loads(line)
    words = jieba.lcut(unicodedata.normalize("NFKC", record["text"]))
    record["tokens"] = [word for word in words if word not in stop and any(map(str.isalnum, word))]
    sys.stdout.buffer.write(orjson.dumps(record) + b"\n")
