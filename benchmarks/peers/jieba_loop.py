"""Segments JSONL with a plain jieba loop."""

import sys

import jieba
import orjson

for line in sys.stdin.buffer:
    record = orjson.loads(line)
    record["tokens"] = [word for word in jieba.lcut(record["text"]) if word.strip()]
    sys.stdout.buffer.write(orjson.dumps(record) + b"\n")
