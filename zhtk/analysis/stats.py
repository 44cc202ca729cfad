"""Computes the statistics that `zhtk stats` reports."""

from typing import Any

import numpy as np

from zhtk.analysis.corpus import Corpus
from zhtk.core.arrays import Array, offsets, run_starts
from zhtk.core.errors import excerpt
from zhtk.core.hashing import lengths_of
from zhtk.text.masking.identifiers import masked
from zhtk.text.normalised import normalised_text_ids

_BINS = 10  # roughly how many bins the histogram of lengths has
_CONFLICTS_SHOWN = 5
_GROWTH_SHARES = (0.1, 0.25, 0.5, 0.75, 1.0)  # the shares of the rows at which the vocabulary is measured


def describe(corpus: Corpus, top: int) -> dict[str, Any]:
    """Return the statistics of a corpus. Each list of words has at most `top` entries."""
    counts = corpus.word_counts
    by_label = corpus.by_label()
    characters = lengths_of(corpus.texts)
    is_blank = np.array([not text.strip() for text in corpus.texts])
    by_count = np.argsort(-counts, kind="stable")
    commonest = by_count[~corpus.is_identifying[by_count]][:top].tolist()
    return {
        "rows": len(corpus.texts),
        "unlabelled": int((corpus.classes < 0).sum()),
        "empty": int((corpus.token_counts == 0).sum()),
        **_duplicate_summary(corpus, np.flatnonzero(~is_blank)),
        "classes": dict(zip(by_label.class_names, by_label.class_sizes.tolist(), strict=True)),
        "length": {"characters": _length_summary(characters), "tokens": _length_summary(corpus.token_counts)},
        "length_histogram": _histogram(characters),
        "segmented_here": corpus.was_segmented,
        "tokens": len(corpus.token_ids),
        "vocabulary": len(corpus.words),
        "seen_once": int((counts == 1).sum()),
        "vocabulary_growth": _vocabulary_growth(corpus),
        "commonest": [{"token": corpus.words[word], "count": int(counts[word])} for word in commonest],
        "typical": typical_words(by_label, top),
    }


def _length_summary(lengths: Array) -> dict[str, float]:
    shortest, median, p95, longest = np.percentile(lengths, [0, 50, 95, 100], method="nearest").tolist()
    return {"min": shortest, "median": median, "mean": round(float(lengths.mean()), 2), "p95": p95, "max": longest}


def _histogram(lengths: Array) -> list[dict[str, int]]:
    """Return a histogram of the lengths, with bins of a round width such as 5 or 20.

    The last bin also includes the longest 2% of rows, which would otherwise squeeze the other rows into a few bins.
    """
    shortest = int(lengths.min())
    p98 = int(np.percentile(lengths, 98))
    round_widths = (step * 10**power for power in range(9) for step in (1, 2, 5))
    width = next(width for width in round_widths if p98 // width - shortest // width < _BINS + 2)
    first_bin, last_bin = shortest // width, p98 // width
    rows = np.bincount(np.minimum(lengths // width, last_bin) - first_bin).tolist()
    ends = [*range((first_bin + 1) * width - 1, last_bin * width, width), int(lengths.max())]
    return [
        {"from": (first_bin + index) * width, "to": end, "rows": count}
        for index, (end, count) in enumerate(zip(ends, rows, strict=False))
    ]


def _vocabulary_growth(corpus: Corpus) -> list[dict[str, int]]:
    """Return the vocabulary's size after each of several numbers of rows."""
    # Words are numbered as they first appear, so the highest number so far is the vocabulary's size.
    bounds = offsets(corpus.token_counts)
    rows = sorted({max(round(share * len(corpus.token_counts)), 1) for share in _GROWTH_SHARES})
    return [{"rows": row, "vocabulary": int(corpus.token_ids[: bounds[row]].max(initial=-1)) + 1} for row in rows]


def _duplicate_summary(corpus: Corpus, rows: Array) -> dict[str, Any]:
    """Count the duplicates among these rows, and the texts whose copies have different labels."""
    text_ids = normalised_text_ids(corpus.texts, corpus.groups)
    order = rows[np.lexsort((corpus.classes[rows], text_ids[rows]))]
    labelled = order[corpus.classes[order] >= 0]
    groups, classes = text_ids[labelled], corpus.classes[labelled]
    disagreeing = np.unique(groups[1:][(groups[1:] == groups[:-1]) & (classes[1:] != classes[:-1])])
    examples = [
        {
            "text": excerpt(masked(corpus.texts[labelled[groups == group][0]]), 200),
            "labels": [corpus.class_names[index] for index in np.unique(classes[groups == group])],
        }
        for group in disagreeing[:_CONFLICTS_SHOWN]
    ]
    return {
        "duplicates": len(order) - len(run_starts(text_ids[order])),
        "conflicts": len(disagreeing),
        "conflict_examples": examples,
    }


def typical_words(corpus: Corpus, top: int) -> dict[str, list[str]]:
    """Return, for each class, the `top` words that are most strongly associated with it, by signed chi-square."""
    if len(corpus.class_names) < 2:
        return {}
    classes, words, row_counts = corpus.rows_by_class_and_word()
    total = corpus.class_sizes.sum()
    word_share = np.bincount(words, row_counts)[words] / total
    class_share = corpus.class_sizes[classes] / total
    scale = np.sqrt(word_share * (1 - word_share) * class_share * (1 - class_share)) + 1e-12
    strength = (row_counts / total - word_share * class_share) / scale
    strength[corpus.is_identifying[words]] = 0
    typical: dict[str, list[str]] = {}
    bounds = np.searchsorted(classes, np.arange(len(corpus.class_names) + 1))
    for name, start, end in zip(corpus.class_names, bounds[:-1], bounds[1:], strict=True):
        best = start + np.argsort(-strength[start:end], kind="stable")[: 3 * top]
        best_words = (corpus.words[word] for word in words[best[strength[best] > 0]])
        typical[name] = [word for word in best_words if any(map(str.isalnum, word))][:top]
    return typical
