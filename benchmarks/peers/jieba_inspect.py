"""Writes jieba's tags or keywords for each JSON line. The argument is pos, tfidf or textrank."""

import sys

import orjson

if sys.argv[1] == "pos":
    import jieba.posseg

    def found(text):
        pairs = [pair for pair in jieba.posseg.cut(text) if pair.word.strip()]
        return {"tokens": [pair.word for pair in pairs], "pos": [pair.flag for pair in pairs]}
else:
    import jieba.analyse

    def found(text):
        method = jieba.analyse.extract_tags if sys.argv[1] == "tfidf" else jieba.analyse.textrank
        return {"keywords": method(text, topK=5)}


for line in sys.stdin.buffer:
    record = orjson.loads(line)
    sys.stdout.buffer.write(orjson.dumps(record | found(record["text"])) + b"\n")
