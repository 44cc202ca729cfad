"""What each cluster is about, and how the clusters match the labels."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

from zhtk.analysis.cluster import centres
from zhtk.analysis.corpus import Corpus
from zhtk.analysis.stats import typical_words
from zhtk.core.arrays import Array, offsets
from zhtk.core.errors import excerpt
from zhtk.text.masking.identifiers import masked

_KEYWORDS = 8
_TYPICAL = 3
_LONGEST_TEXT = 80


def summarise(corpus: Corpus, placed: Array, points: Array, clusters: Array) -> dict[str, Any]:
    """`placed` are the corpus's rows that have a point and a cluster."""
    sizes = np.bincount(clusters)
    of_row = np.full(len(corpus.texts), -1)
    of_row[placed] = clusters
    keywords = typical_words(
        replace(corpus, classes=of_row, class_sets=[(str(at),) for at in range(len(sizes))]), _KEYWORDS
    )
    distances = ((points - centres(points, clusters)[clusters]) ** 2).sum(axis=1)
    members = np.split(placed[np.lexsort((distances, clusters))], offsets(sizes)[1:-1])
    described, agreeing = [], 0
    for number, rows in enumerate(members):
        distinct = rows[np.sort(np.unique(corpus.groups[rows], return_index=True)[1])[:_TYPICAL]]
        one = {"cluster": number, "rows": len(rows), "keywords": keywords.get(str(number), [])}
        one["typical"] = [excerpt(masked(corpus.texts[row]), _LONGEST_TEXT) for row in distinct]
        if len(labels := corpus.classes[rows][corpus.classes[rows] >= 0]):
            counts = np.bincount(labels)
            one |= {"label": corpus.class_names[counts.argmax()], "purity": float(counts.max() / len(labels))}
            agreeing += int(counts.max())
        described.append(one)
    summary: dict[str, Any] = {"k": len(sizes), "rows": len(of_row), "unplaced": len(of_row) - len(placed)}
    if len(corpus.class_names) > 1:
        is_labelled = corpus.classes >= 0
        summary["nmi"] = float(normalized_mutual_info_score(corpus.classes[is_labelled], of_row[is_labelled]))
        summary["purity"] = agreeing / int(is_labelled.sum())
    return summary | {"clusters": described}
