"""The metrics, against scikit-learn's."""

from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import f1_score

from zhtk.evaluation.metrics import compute_metrics


def test_scores_match_scikit_learn():
    random = np.random.default_rng(0)
    true = random.choice(list("abcd"), 500, p=[0.6, 0.2, 0.15, 0.05]).tolist()
    guesses = [label if random.random() < 0.7 else random.choice(["a", "b", "z", None]) for label in true]
    ours = compute_metrics(Counter(((label,), guess and (guess,)) for label, guess in zip(true, guesses, strict=True)))
    for average in "macro", "weighted":
        theirs = f1_score(true, list(map(str, guesses)), labels=list("abcd"), average=average)
        assert ours[f"{average}_f1"] == pytest.approx(theirs)
    low, high = ours["macro_f1_ci"]
    assert low < ours["macro_f1"] < high < low + 0.15
