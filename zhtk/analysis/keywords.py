"""Extracts each text's keywords by TF-IDF or TextRank, as jieba does.

Neither method looks at other rows, so both work on a stream.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import cache

from zhtk.core.rows import Record
from zhtk.io.records import rename_fields_to_orig
from zhtk.text.jieba_files import jieba_file
from zhtk.text.memo import Memo
from zhtk.text.segmenter import Segmenter
from zhtk.text.tags import POS_TAGS

_UNLISTED_IDF = 11.9547675029  # for a word that is not in jieba's IDF table: the table's median
# That table has no English, so these words would otherwise count as rare.
_ENGLISH_STOP_WORDS = frozenset(
    "an and are as at be by for from in is it of on or that the this to was we with you".split()  # noqa: SIM905
)
_TEXTRANK_TAGS = ("n", "ns", "v", "vn")  # nouns, place names, verbs and verbal nouns
_WINDOW = 5  # TextRank links words that are fewer than this many tokens apart
_DAMPING = 0.85  # PageRank's damping factor
_ITERATIONS = 10


def add_keywords(records: list[Record], method: str, count: int) -> None:
    """Add each record's top `count` words as `keywords`. A record without tokens is segmented first."""
    unsegmented = [record.get("text", "") for record in records if "tokens" not in record]
    segmented = iter(Segmenter().cut(unsegmented) if unsegmented else ())
    word_weights = _METHODS[method]
    rename_fields_to_orig(records, ["keywords"])
    for record in records:
        weights = word_weights(record["tokens"] if "tokens" in record else next(segmented))
        record["keywords"] = sorted(weights, key=weights.__getitem__, reverse=True)[:count]


@cache
def _idf_table() -> dict[str, str]:
    """Return jieba's IDF for each word. The values are not parsed, because only a few are ever needed."""
    fields = iter(jieba_file("analyse/idf.txt").read_text(encoding="utf-8").split())
    return dict(zip(fields, fields, strict=False))


def _idf(word: str) -> float:
    """Return a word's inverse document frequency, or 0 if it can never be a keyword."""
    if len(word) < 2 or word.lower() in _ENGLISH_STOP_WORDS or not any(map(str.isalnum, word)):
        return 0
    return float(_idf_table().get(word, _UNLISTED_IDF))


_IDFS = Memo(_idf)


def _tfidf(words: list[str]) -> dict[str, float]:
    weights: dict[str, float] = {}
    for word in words:
        if idf := _IDFS[word]:
            weights[word] = weights.get(word, 0) + idf
    return weights


def _textrank(words: list[str]) -> dict[str, float]:
    """Return each noun's and verb's TextRank (Mihalcea and Tarau): its PageRank in the graph of nearby words."""
    positions = [position for position, word in enumerate(words) if len(word) > 1 and POS_TAGS[word] in _TEXTRANK_TAGS]
    neighbours = defaultdict(list)
    for index, position in enumerate(positions):
        for later in positions[index + 1 : index + _WINDOW]:
            if later - position < _WINDOW:
                neighbours[words[position]].append(words[later])
                neighbours[words[later]].append(words[position])
    # A word's share is the part of its rank that it passes along each of its links.
    shares = {word: 1 / len(neighbours) / len(linked) for word, linked in neighbours.items()}
    ordered = sorted(neighbours.items())
    share_of = shares.__getitem__
    for _ in range(_ITERATIONS):
        for word, linked in ordered:
            shares[word] = (1 - _DAMPING + _DAMPING * sum(map(share_of, linked))) / len(linked)
    return {word: shares[word] * len(linked) for word, linked in neighbours.items()}


_METHODS: dict[str, Callable[[list[str]], dict[str, float]]] = {"tfidf": _tfidf, "textrank": _textrank}
