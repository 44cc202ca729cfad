"""Mining a data set for a lexicon: words that say nothing about the label, and terms that get cut apart."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from zhtk.analysis.corpus import Corpus
from zhtk.core.arrays import Array
from zhtk.core.han import HAN
from zhtk.text.lexicon import Lexicon, find_lexicon

_HAN_WORD = re.compile(f"[{HAN}]+")
# Negations and question words look silent about the label, yet removing them changes the meaning.
_MEANINGFUL = re.compile("[不没无未非别否勿怎哪啥谁几何]|什么|多少|多久|^(?:no|not|nor|never|t|wh\\w+|how)$", re.I)
_LEAST_SHARE = 0.005
_LEAST_ROWS = 10
_MOST_INFORMATION = 0.12  # as a share of the label's entropy
_LEAST_REPEATS = 4
_LEAST_COHESION = 0.5
_LONGEST_TERM = 6


def suggest_lexicon(corpus: Corpus, known: Sequence[Lexicon], top: int) -> str:
    """The text of a lexicon file, less what `known` already has."""
    listed = {word for lexicon in known for word in lexicon.words + lexicon.stop + lexicon.terms}
    terms = [(word, remark) for word, remark in _terms(corpus) if word not in listed][:top]
    stops = [(word, remark) for word, remark in _stop_words(corpus) if word not in listed][:top]
    lines = [
        f"# Candidates that zhtk lexicon suggest found in {len(corpus.texts):,} rows.",
        "# Delete the lines that you disagree with, then give this file to seg and stop with --lexicon.",
        "",
        "[stop]",
        "# Frequent, and silent about the label." if len(corpus.class_names) > 1 else "# None: these need labels.",
        *(f"{word}  # {remark}" for word, remark in stops),
        "",
        "[terms]",
        "# Pieces that mostly occur together, and that seg cuts apart.",
        *(f"{word}  # {remark}" for word, remark in terms),
    ]
    return "\n".join(lines) + "\n"


def _stop_words(corpus: Corpus) -> Iterator[tuple[str, str]]:
    if len(corpus.class_names) < 2:
        return
    classes, words, together = corpus.rows_by_class_and_word()
    total = corpus.class_sizes.sum()
    prior = corpus.class_sizes / total
    rows = np.bincount(words, together, len(corpus.words))
    share = together / rows[words]
    divergence = np.bincount(words, share * np.log(share / prior[classes]), len(rows))
    # A sample of few rows diverges from the prior by chance alone (Miller and Madow's correction).
    chance = (np.bincount(words, minlength=len(rows)) - 1) / (2 * np.maximum(rows, 1))
    information = np.maximum(divergence - chance, 0) / -(prior @ np.log(prior))
    limit = _MOST_INFORMATION * min(1, np.log(len(prior)) / np.log(20)) ** 2
    found = np.flatnonzero((rows >= max(_LEAST_ROWS, _LEAST_SHARE * total)) & (information < limit))
    for word in found[np.argsort(-rows[found] * (limit - information[found]), kind="stable")]:
        text = corpus.words[word]
        if text.isalpha() and not corpus.is_identifying[word] and not _MEANINGFUL.search(text):
            yield text, f"in {rows[word] / total:.1%} of rows; tells {information[word]:.1%} of the label"


def _terms(corpus: Corpus) -> Iterator[tuple[str, str]]:
    function_words = set(find_lexicon("general").stop)

    def may_be_piece(word: str) -> bool:
        return bool(_HAN_WORD.fullmatch(word)) and word not in function_words and not _MEANINGFUL.search(word)

    is_piece = np.array([may_be_piece(word) for word in corpus.words], bool)
    is_piece &= ~corpus.is_identifying
    found = [candidate for size in (2, 3) for candidate in _cohesive_runs(corpus, is_piece, size)]
    # A fragment, such as 研发 费 from 研发 费 加计, is nearly as frequent as the longer run that holds it.
    longer: dict[tuple[str, ...], int] = {}
    for _, repeats, pieces in found:
        if len(pieces) == 3:
            for fragment in pieces[:2], pieces[1:]:
                longer[fragment] = max(longer.get(fragment, 0), repeats)
    for _, repeats, pieces in sorted(found, reverse=True):
        if len("".join(pieces)) <= _LONGEST_TERM and longer.get(pieces, 0) < 0.9 * repeats:
            yield "".join(pieces), f"{'/'.join(pieces)}, {repeats:,} times"


def _cohesive_runs(corpus: Corpus, is_piece: Array, size: int) -> Iterator[tuple[float, int, tuple[str, ...]]]:
    """Runs of tokens with a high normalised pointwise mutual information."""
    numbers, rows = corpus.numbers, corpus.row_of_token
    starts = np.flatnonzero(rows[: max(len(rows) - size + 1, 0)] == rows[size - 1 :])
    usable = is_piece & (corpus.word_counts >= _LEAST_REPEATS)
    keys = np.zeros(len(starts), np.int64)
    for place in range(size):
        kept = usable[numbers[starts + place]]
        starts = starts[kept]
        keys = np.unique(keys[kept] * len(usable) + numbers[starts + place], return_inverse=True)[1]
    _, first, repeats = np.unique(keys, return_index=True, return_counts=True)
    first, repeats = starts[first[repeats >= _LEAST_REPEATS]], repeats[repeats >= _LEAST_REPEATS]
    runs = numbers[first[:, None] + np.arange(size)]
    joint = np.log(repeats / len(numbers))
    cohesion = (joint - np.log(corpus.word_counts[runs] / len(numbers)).sum(axis=1)) / (-joint * (size - 1))
    for at in np.flatnonzero(cohesion >= _LEAST_COHESION):
        pieces = tuple(corpus.words[word] for word in runs[at])
        # A lone character beside a word is the surest sign of a wrong cut.
        boost = 1.5 if min(map(len, pieces)) == 1 else 1.0
        yield float(cohesion[at] ** 2 * np.log(repeats[at]) * boost), int(repeats[at]), pieces
