"""--blank-labels says whether a blank label means "none of these" or "not labelled yet"."""

from pathlib import Path

import pytest
from helpers import cli, jsonl
from tables import save_csv

import zhtk
from zhtk import UsageError


@pytest.mark.parametrize(("meaning", "blank"), [("none", []), ("unlabelled", None)])
def test_a_blank_takes_the_meaning_that_is_given(meaning, blank):
    save_csv("a.csv", [["text", "label"], ["慢", "甲;乙"], ["好", ""], ["行", "[]"], ["坏", "#N/A"]])
    records = zhtk.read("a.csv", label_sep=";", blank_labels=meaning)
    assert [record["label"] for record in records] == [["甲", "乙"], blank, [], None]
    Path("a.jsonl").write_text(jsonl([{"text": "好", "label": []}, {"text": "行"}]), encoding="utf-8")
    assert [record["label"] for record in zhtk.read("a.jsonl", blank_labels=meaning)] == [blank, blank]


def test_the_meaning_travels_down_a_pipe():
    record = cli("convert --blank-labels unlabelled | norm", [{"text": "好", "label": ""}]).json
    assert record["_columns"] == {"blank_labels": "unlabelled"}


def test_an_unknown_meaning_is_refused():
    with pytest.raises(UsageError, match="Did you mean 'unlabelled'"):
        zhtk.read("a.csv", blank_labels="unlabeled")
