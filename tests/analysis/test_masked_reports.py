"""Summaries and pictures show no identifier, though the rows went through no `mask`."""

from pathlib import Path

import pytest
from helpers import cli

import zhtk

CONTACTS = ["159-8765-4321", "lilei@example.org", "13698765432"]


@pytest.fixture
def rows(questions):
    labels = list(dict.fromkeys(row["label"] for row in questions))
    rows = [row | {"text": f"{row['text']} 找{CONTACTS[labels.index(row['label']) % 3]}"} for row in questions]
    return [*rows, rows[0] | {"label": "其他"}]


def shows_a_contact(report):
    return any(part in report for part in ('"8765', "8765-", "98765432", "lilei"))


def test_cluster_masks_its_summary_and_picture_but_not_the_rows(rows):
    summary = cli("cluster -k 4 --linkage ward --plot tree.svg -o out.jsonl", rows).out
    assert "<PHONE>" in summary and not shows_a_contact(summary)
    assert not shows_a_contact(Path("tree.svg").read_text(encoding="utf-8"))
    assert shows_a_contact(Path("out.jsonl").read_text(encoding="utf-8"))


@pytest.mark.parametrize("command", ["stats", "seg | lower | desym | stats", "lexicon suggest"])
def test_word_lists_leave_identifiers_out(command, rows):
    done = cli(command, [row | {"text": row["text"] + " lilei@example.org"} for row in rows])
    assert done.status == 0 and not shows_a_contact(done.out)


def test_drift_shows_none_for_a_model_without_mask(rows, questions):
    zhtk.train(questions, steps="seg").save("plain.zhtk")
    report = cli("drift -m plain.zhtk", rows).out
    assert "new_words" in report and not shows_a_contact(report)
