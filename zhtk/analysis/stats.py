"""What `zhtk stats` reports."""

from typing import Any

import numpy as np

from zhtk.analysis.corpus import Corpus
from zhtk.core.arrays import Array, offsets, run_starts
from zhtk.core.errors import excerpt
from zhtk.core.hashing import lengths_of
from zhtk.text.masking.identifiers import masked
from zhtk.text.normalised import equal_texts

_BINS = 10
_CONFLICTS_SHOWN = 5
_GROWTH_SHARES = (0.1, 0.25, 0.5, 0.75, 1.0)


def describe(corpus: Corpus, top: int) -> dict[str, Any]:
    counts, by_label = corpus.word_counts, corpus.by_label()
    characters = lengths_of(corpus.texts)
    is_blank = np.array([not text.strip() for text in corpus.texts])
    by_count = np.argsort(-counts, kind="stable")
    commonest = by_count[~corpus.is_identifying[by_count]][:top].tolist()
    return {
        "rows": len(corpus.texts),
        "unlabelled": int((corpus.classes < 0).sum()),
        "empty": int((corpus.sizes == 0).sum()),
        **_duplicates(corpus, np.flatnonzero(~is_blank)),
        "classes": dict(zip(by_label.class_names, by_label.class_sizes.tolist(), strict=True)),
        "length": {"characters": _spread(characters), "tokens": _spread(corpus.sizes)},
        "length_histogram": _histogram(characters),
        "segmented_here": corpus.was_cut,
        "tokens": len(corpus.numbers),
        "vocabulary": len(corpus.words),
        "seen_once": int((counts == 1).sum()),
        "vocabulary_growth": _growth(corpus),
        "commonest": [{"token": corpus.words[word], "count": int(counts[word])} for word in commonest],
        "typical": typical_words(by_label, top),
    }


def _spread(lengths: Array) -> dict[str, float]:
    least, median, most_rows, most = np.percentile(lengths, [0, 50, 95, 100], method="nearest").tolist()
    return {"min": least, "median": median, "mean": round(float(lengths.mean()), 2), "p95": most_rows, "max": most}


def _histogram(lengths: Array) -> list[dict[str, int]]:
    """Bins of one round width. The last takes the long tail, which would otherwise flatten the rest."""
    least, bulk = int(lengths.min()), int(np.percentile(lengths, 98))
    round_widths = (step * 10**power for power in range(9) for step in (1, 2, 5))
    width = next(width for width in round_widths if bulk // width - least // width < _BINS + 2)
    first, last = least // width, bulk // width
    rows = np.bincount(np.minimum(lengths // width, last) - first).tolist()
    ends = [*range((first + 1) * width - 1, last * width, width), int(lengths.max())]
    return [
        {"from": (first + at) * width, "to": end, "rows": count}
        for at, (end, count) in enumerate(zip(ends, rows, strict=False))
    ]


def _growth(corpus: Corpus) -> list[dict[str, int]]:
    # Words are numbered as they first appear, so the highest number so far is the vocabulary's size.
    bounds = offsets(corpus.sizes)
    rows = sorted({max(round(share * len(corpus.sizes)), 1) for share in _GROWTH_SHARES})
    return [{"rows": row, "vocabulary": int(corpus.numbers[: bounds[row]].max(initial=-1)) + 1} for row in rows]


def _duplicates(corpus: Corpus, rows: Array) -> dict[str, Any]:
    alike = equal_texts(corpus.texts, corpus.groups)
    order = rows[np.lexsort((corpus.classes[rows], alike[rows]))]
    labelled = order[corpus.classes[order] >= 0]
    groups, classes = alike[labelled], corpus.classes[labelled]
    disagreeing = np.unique(groups[1:][(groups[1:] == groups[:-1]) & (classes[1:] != classes[:-1])])
    examples = [
        {
            "text": excerpt(masked(corpus.texts[labelled[groups == group][0]]), 200),
            "labels": [corpus.class_names[at] for at in np.unique(classes[groups == group])],
        }
        for group in disagreeing[:_CONFLICTS_SHOWN]
    ]
    return {
        "duplicates": len(order) - len(run_starts(alike[order])),
        "conflicts": len(disagreeing),
        "conflict_examples": examples,
    }


def typical_words(corpus: Corpus, top: int) -> dict[str, list[str]]:
    """For each class, the words whose presence goes with it most strongly (signed chi-square)."""
    if len(corpus.class_names) < 2:
        return {}
    classes, words, together = corpus.rows_by_class_and_word()
    total = corpus.class_sizes.sum()
    word_share = np.bincount(words, together)[words] / total
    class_share = corpus.class_sizes[classes] / total
    spread = np.sqrt(word_share * (1 - word_share) * class_share * (1 - class_share)) + 1e-12
    strength = (together / total - word_share * class_share) / spread
    strength[corpus.is_identifying[words]] = 0
    typical: dict[str, list[str]] = {}
    bounds = np.searchsorted(classes, np.arange(len(corpus.class_names) + 1))
    for name, start, end in zip(corpus.class_names, bounds[:-1], bounds[1:], strict=True):
        best = start + np.argsort(-strength[start:end], kind="stable")[: 3 * top]
        found = (corpus.words[word] for word in words[best[strength[best] > 0]])
        typical[name] = [word for word in found if any(map(str.isalnum, word))][:top]
    return typical
