"""Scores the simplest possible model, which always gives the most common answer."""

from collections import Counter

from zhtk.core.arrays import Array
from zhtk.core.rows import take_items
from zhtk.evaluation.metrics import LabelPair
from zhtk.evaluation.outcomes import Evaluation
from zhtk.models.manifest import Baseline
from zhtk.training.dataset import Dataset


def majority_baseline(data: Dataset, scored_rows: Array) -> Baseline:
    """Return the score, on the scored rows, of always answering with the most common training label."""
    training_labels = Counter(take_items(data.true_labels, (data.classes >= 0).nonzero()[0]))
    scored_labels = Counter(take_items(data.true_labels, scored_rows))
    answer = (training_labels or scored_labels).most_common(1)[0][0] or ()
    pairs: Counter[LabelPair] = Counter({(truth or (), answer): rows for truth, rows in scored_labels.items()})
    report = Evaluation(pairs, [None], [None]).report(data.class_names)
    return {"labels": list(answer), "accuracy": report["accuracy"], "macro_f1": report["macro_f1"]}
