"""Each text's top words, by jieba's two methods. Neither looks at other rows, so both stream."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache

from zhtk.core.rows import Record
from zhtk.io.records import set_aside
from zhtk.text.jieba_files import jieba_file
from zhtk.text.memo import Memo
from zhtk.text.segmenter import Segmenter
from zhtk.text.tags import TAGS

_UNLISTED_IDF = 11.9547675029  # the median of jieba's table
# That table has no English, so these would count as rare.
_ENGLISH = frozenset("an and are as at be by for from in is it of on or that the this to was we with you".split())  # noqa: SIM905
_RANKED_TAGS = ("n", "ns", "v", "vn")
_WINDOW, _DAMPING, _ROUNDS = 5, 0.85, 10


def add_keywords(records: list[Record], method: str, count: int) -> None:
    uncut = [record.get("text", "") for record in records if "tokens" not in record]
    cut, weigh = iter(Segmenter().cut(uncut) if uncut else ()), _METHODS[method]
    set_aside(records, ["keywords"])
    for record in records:
        weights = weigh(record["tokens"] if "tokens" in record else next(cut))
        record["keywords"] = sorted(weights, key=weights.__getitem__, reverse=True)[:count]


@cache
def _idf_table() -> dict[str, str]:
    cells = iter(jieba_file("analyse/idf.txt").read_text(encoding="utf-8").split())
    return dict(zip(cells, cells, strict=False))


def _idf(word: str) -> float:
    """0 for what is never a keyword."""
    if len(word) < 2 or word.lower() in _ENGLISH or not any(map(str.isalnum, word)):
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
    """Mihalcea and Tarau's PageRank over the nouns and verbs that stand near each other."""
    places = [at for at, word in enumerate(words) if len(word) > 1 and TAGS[word] in _RANKED_TAGS]
    neighbours = defaultdict(list)
    for first, at in enumerate(places):
        for later in places[first + 1 : first + _WINDOW]:
            if later - at < _WINDOW:
                neighbours[words[at]].append(words[later])
                neighbours[words[later]].append(words[at])
    shares = {word: 1 / len(neighbours) / len(near) for word, near in neighbours.items()}  # of its rank, for each link
    ordered, share_of = sorted(neighbours.items()), shares.__getitem__
    for _ in range(_ROUNDS):
        for word, near in ordered:
            shares[word] = (1 - _DAMPING + _DAMPING * sum(map(share_of, near))) / len(near)
    return {word: shares[word] * len(near) for word, near in neighbours.items()}


_METHODS: dict[str, Callable[[list[str]], dict[str, float]]] = {"tfidf": _tfidf, "textrank": _textrank}
