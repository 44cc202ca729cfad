"""Rows that the steps make identical stay on one side of every split."""

import random

import numpy as np
import pytest
from helpers import cli

import zhtk
from zhtk.core.duplicates import merge_groups


@pytest.fixture
def repeats_with_other_phones(questions):
    """Each text has a random label, and occurs four times with different phone numbers."""
    draw = random.Random(0)
    labelled = [(row["text"], draw.choice("ab")) for row in questions[:120]]
    return [
        {"text": f"{text}，请回电139{draw.randrange(10**8):08}", "label": label}
        for text, label in labelled
        for _ in range(4)
    ]


@pytest.mark.parametrize("steps", [None, "seg | nonum", "seg | rare"])
def test_train_scores_random_labels_at_chance(repeats_with_other_phones, steps):
    assert zhtk.train(repeats_with_other_phones, steps=steps).valid["accuracy"] < 0.7


def test_every_cell_of_a_grid_shares_folds_that_keep_them_together(repeats_with_other_phones):
    cells = cli(["grid", "--steps", "seg", "--steps", "mask", "--model", "svm"], repeats_with_other_phones).records
    assert len(cells) >= 2 and all(cell["accuracy"] < 0.7 for cell in cells)


def test_audit_doubts_random_labels(repeats_with_other_phones):
    rows = cli("audit --top 100 --folds 3", repeats_with_other_phones).records
    assert rows[-1]["doubt"] > 0.45


def test_groups_merge_through_a_chain():
    groups, after_steps = np.array([[5, 5, 7, 7, 3, 9], [1, 2, 2, 4, 4, 6]], np.uint64)
    assert merge_groups(groups, after_steps).tolist() == [3, 3, 3, 3, 3, 9]
