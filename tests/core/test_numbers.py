"""Metrics, splits and n-gram counts against plain or independent versions."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from zhtk.core.column import Column, ColumnBuilder
from zhtk.core.hashing import fingerprints, hash_strings
from zhtk.core.rows import Rows
from zhtk.core.splits import split
from zhtk.evaluation.metrics import score
from zhtk.features.ngrams import contiguous, count
from zhtk.features.vocabulary import Vocabulary
from zhtk.models.calibration import fit_softmax
from zhtk.models.labelling import OneLabel
from zhtk.text.segmenter import cut_units


def test_scores_match_scikit_learn():
    random = np.random.default_rng(0)
    true = random.choice(list("abcd"), 500, p=[0.6, 0.2, 0.15, 0.05]).tolist()
    guesses = [label if random.random() < 0.7 else random.choice(["a", "b", "z", None]) for label in true]
    ours = score(Counter(((label,), guess and (guess,)) for label, guess in zip(true, guesses, strict=True)))
    for average in "macro", "weighted":
        theirs = f1_score(true, list(map(str, guesses)), labels=list("abcd"), average=average)
        assert ours[f"{average}_f1"] == pytest.approx(theirs)
    low, high = ours["macro_f1_ci"]
    assert low < ours["macro_f1"] < high < low + 0.15


def test_split_is_stratified_and_keeps_groups():
    classes = np.repeat([0, 1, 2], [1000, 100, 1])
    groups = np.arange(1101) // 2
    parts = split(classes, groups, [0.8, 0.1, 0.1], seed=3)
    assert np.bincount(parts[:1000]).tolist() == [800, 100, 100]
    assert np.bincount(parts[1000:1100]).tolist() == [80, 10, 10]
    assert parts[-1] == 0
    assert (parts[:-1:2] == parts[1::2]).all()
    assert (parts != split(classes, groups, [0.8, 0.1, 0.1], seed=4)).any()


def test_fingerprints():
    assert len(set(fingerprints(["怎么开UKey发票？", "怎么开ukey发票", " 怎么 开ＵＫｅｙ发票."]))) == 1
    different = ["1.5%", "15%", "-500", "500", "C++", "C", "好😀", "好😡", "？", "！", "甲乙", "乙甲"]
    assert len(set(fingerprints(different))) == len(different)


def test_hashes_never_change():
    """Saved models hold these values."""
    assert hash_strings(["发票", "a"]).tolist() == [14794016801438943726, 9520079968232100280]
    assert count(Rows(["发a"]), contiguous("unit", 2)).indices.tolist() == [
        27762078757985,
        48610016580048,
        238168304048704,
    ]


@given(st.lists(st.text("发票税ab1 ，𠮷", max_size=12), min_size=1, max_size=6))
def test_ngram_counts(texts):
    found = count(Rows(texts), contiguous("unit", 3))
    plain = [
        Counter(tuple(u[at : at + n]) for n in (1, 2, 3) for at in range(len(u) - n + 1)) for u in cut_units(texts)
    ]
    for row, expected in enumerate(plain):
        assert sorted(found.values[found.indptr[row] : found.indptr[row + 1]]) == sorted(expected.values())
    assert len(set(found.indices)) == len(set().union(*plain))


def test_vocabulary_finds_what_it_saw(questions):
    counts = count(Rows([row["text"] for row in questions]), contiguous("unit", 3))
    vocabulary, frequencies = Vocabulary.fit([counts], min_rows=2, most=10**6)
    repeated = {key: rows for key, rows in Counter(counts.indices.tolist()).items() if rows >= 2}
    assert dict(zip(vocabulary.keys.tolist(), frequencies.tolist(), strict=True)) == repeated
    numbered = vocabulary.number(counts)
    assert vocabulary.keys[numbered.indices].tolist() == [key for key in counts.indices.tolist() if key in repeated]
    assert 0 < len(Vocabulary.fit([counts], min_rows=1, most=100)[0]) <= 100


def test_a_column_reads_like_the_list_it_was_made_from(monkeypatch):
    monkeypatch.setattr("zhtk.core.column.MOST_IN_MEMORY", 100)
    items, builder = [[str(at)] * (at % 4) for at in range(1000)], ColumnBuilder()
    for start in range(0, 1000, 70):
        builder.extend(items[start : start + 70])
    column, order = builder.finish(), np.random.default_rng(0).integers(1000, size=300)
    assert isinstance(column, Column) and list(column) == items and column[-1] == items[-1]
    shuffled = column.take(order)
    assert list(shuffled) == [items[at] for at in order] and shuffled[5:50] == [items[at] for at in order[5:50]]
    assert shuffled.lengths.tolist() == (order % 4).tolist()


@pytest.mark.parametrize(("sharpness", "power"), [(3, 1), (0.8, 0.6)])
def test_calibration_recovers_the_curve_that_drew_the_classes(sharpness, power):
    random = np.random.default_rng(0)
    scores = random.normal(size=(20_000, 6)) * random.uniform(0.2, 4, (20_000, 1))
    logits = -((sharpness * (scores.max(axis=1, keepdims=True) - scores)) ** power)
    found = fit_softmax(scores, (logits + random.gumbel(size=scores.shape)).argmax(axis=1))
    assert (found.sharpness, found.power) == pytest.approx((sharpness, power), rel=0.1)
    assert (OneLabel().probabilities(scores, found).argsort(axis=1) == scores.argsort(axis=1)).all()
