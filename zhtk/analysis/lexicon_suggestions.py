"""Suggests a lexicon for a data set: stop words that say nothing about the label, and terms that `seg` splits."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from zhtk.analysis.corpus import Corpus
from zhtk.core.arrays import Array
from zhtk.core.han import HAN
from zhtk.text.lexicon import Lexicon, find_lexicon

_HAN_WORD = re.compile(f"[{HAN}]+")
# Negations and question words seem to say nothing about the label, but removing them changes the meaning.
_MEANINGFUL = re.compile("[不没无未非别否勿怎哪啥谁几何]|什么|多少|多久|^(?:no|not|nor|never|t|wh\\w+|how)$", re.I)
_MIN_SHARE = 0.005  # a stop word is in at least this share of the labelled rows
_MIN_ROWS = 10  # a stop word is also in at least this many rows
_MAX_INFORMATION = 0.12  # max information of a stop word about the label, as a share of the label's entropy
_MIN_REPEATS = 4  # a term occurs at least this often
_MIN_COHESION = 0.5  # min normalised pointwise mutual information of a term's tokens
_MAX_TERM_LENGTH = 6  # in characters


def suggest_lexicon(corpus: Corpus, existing: Sequence[Lexicon], top: int) -> str:
    """Return the text of a lexicon file with up to `top` stop words and terms that `existing` does not have."""
    existing_words = {word for lexicon in existing for word in lexicon.words + lexicon.stop + lexicon.terms}
    terms = [(word, comment) for word, comment in _terms(corpus) if word not in existing_words][:top]
    stops = [(word, comment) for word, comment in _stop_words(corpus) if word not in existing_words][:top]
    lines = [
        f"# Candidates that zhtk lexicon suggest found in {len(corpus.texts):,} rows.",
        "# Delete the lines that you disagree with, then give this file to seg and stop with --lexicon.",
        "",
        "[stop]",
        "# Frequent, and silent about the label." if len(corpus.class_names) > 1 else "# None: these need labels.",
        *(f"{word}  # {comment}" for word, comment in stops),
        "",
        "[terms]",
        "# Pieces that mostly occur together, and that seg cuts apart.",
        *(f"{word}  # {comment}" for word, comment in terms),
    ]
    return "\n".join(lines) + "\n"


def _stop_words(corpus: Corpus) -> Iterator[tuple[str, str]]:
    """Yield the frequent words that say little about the label, best first, each with a comment for the file."""
    if len(corpus.class_names) < 2:
        return
    classes, words, row_counts = corpus.rows_by_class_and_word()
    total = corpus.class_sizes.sum()
    prior = corpus.class_sizes / total
    rows = np.bincount(words, row_counts, len(corpus.words))
    share = row_counts / rows[words]
    divergence = np.bincount(words, share * np.log(share / prior[classes]), len(rows))
    # A sample of few rows diverges from the prior by chance alone (Miller and Madow's correction).
    bias = (np.bincount(words, minlength=len(rows)) - 1) / (2 * np.maximum(rows, 1))
    information = np.maximum(divergence - bias, 0) / -(prior @ np.log(prior))
    # With few classes any word says little about the label, so the limit is lower below 20 classes.
    limit = _MAX_INFORMATION * min(1, np.log(len(prior)) / np.log(20)) ** 2
    candidates = np.flatnonzero((rows >= max(_MIN_ROWS, _MIN_SHARE * total)) & (information < limit))
    for word in candidates[np.argsort(-rows[candidates] * (limit - information[candidates]), kind="stable")]:
        text = corpus.words[word]
        if text.isalpha() and not corpus.is_identifying[word] and not _MEANINGFUL.search(text):
            yield text, f"in {rows[word] / total:.1%} of rows; tells {information[word]:.1%} of the label"


def _terms(corpus: Corpus) -> Iterator[tuple[str, str]]:
    """Yield the sequences of two or three tokens that look like one word, best first, each with a comment."""
    function_words = set(find_lexicon("general").stop)

    def may_be_piece(word: str) -> bool:
        return bool(_HAN_WORD.fullmatch(word)) and word not in function_words and not _MEANINGFUL.search(word)

    is_piece = np.array([may_be_piece(word) for word in corpus.words], bool)
    is_piece &= ~corpus.is_identifying
    candidates = [candidate for size in (2, 3) for candidate in _cohesive_ngrams(corpus, is_piece, size)]
    # A fragment, such as 研发 费 from 研发 费 加计, is nearly as frequent as the trigram that contains it.
    repeats_in_trigram: dict[tuple[str, ...], int] = {}
    for _, repeats, pieces in candidates:
        if len(pieces) == 3:
            for fragment in pieces[:2], pieces[1:]:
                repeats_in_trigram[fragment] = max(repeats_in_trigram.get(fragment, 0), repeats)
    for _, repeats, pieces in sorted(candidates, reverse=True):
        if len("".join(pieces)) <= _MAX_TERM_LENGTH and repeats_in_trigram.get(pieces, 0) < 0.9 * repeats:
            yield "".join(pieces), f"{'/'.join(pieces)}, {repeats:,} times"


def _cohesive_ngrams(corpus: Corpus, is_piece: Array, size: int) -> Iterator[tuple[float, int, tuple[str, ...]]]:
    """Yield (rank, repeats, tokens) for each n-gram of `size` tokens that mostly occur together.

    Cohesion is the tokens' normalised pointwise mutual information. `is_piece` flags the words that a term may contain.
    """
    token_ids = corpus.token_ids
    rows = corpus.row_of_token
    starts = np.flatnonzero(rows[: max(len(rows) - size + 1, 0)] == rows[size - 1 :])
    usable = is_piece & (corpus.word_counts >= _MIN_REPEATS)
    keys = np.zeros(len(starts), np.int64)
    # Give equal n-grams equal keys, one token at a time, and drop the n-grams that have an unusable token.
    for offset in range(size):
        kept = usable[token_ids[starts + offset]]
        starts = starts[kept]
        keys = np.unique(keys[kept] * len(usable) + token_ids[starts + offset], return_inverse=True)[1]
    _, first, repeats = np.unique(keys, return_index=True, return_counts=True)
    first, repeats = starts[first[repeats >= _MIN_REPEATS]], repeats[repeats >= _MIN_REPEATS]
    ngrams = token_ids[first[:, None] + np.arange(size)]
    joint = np.log(repeats / len(token_ids))
    cohesion = (joint - np.log(corpus.word_counts[ngrams] / len(token_ids)).sum(axis=1)) / (-joint * (size - 1))
    for index in np.flatnonzero(cohesion >= _MIN_COHESION):
        pieces = tuple(corpus.words[word] for word in ngrams[index])
        # A single character next to a word is the strongest sign of wrong segmentation.
        boost = 1.5 if min(map(len, pieces)) == 1 else 1.0
        yield float(cohesion[index] ** 2 * np.log(repeats[index]) * boost), int(repeats[index]), pieces
