"""Columns and rows whose names could be mistaken for something else."""

import pytest
from tables import LABELS, REPLIES, TEXTS, read_with_notes, save_csv

from zhtk import DataError

PLACES = [f"朝阳区幸福花园第{number}号楼" for number in range(len(TEXTS))]


def read_texts(rows):
    save_csv("a.csv", rows)
    return [record["text"] for record in read_with_notes("a.csv")[0]]


@pytest.mark.parametrize(
    "names", [("希望解决的问题", "所在小区"), ("survey_response", "store_location"), ("客户回复", "购买门店")]
)
def test_what_the_customer_wrote_is_not_taken_for_a_reply(names):
    assert read_texts([[*names, "类别"], *zip(TEXTS, PLACES, LABELS, strict=True)]) == TEXTS


@pytest.mark.parametrize("name", ["客服消息内容", "agent_message_text"])
def test_what_the_staff_wrote_does_not_win_by_its_name(name):
    with pytest.raises(DataError, match="could be any of"):
        read_texts([["事由", name, "类别"], *zip(TEXTS, REPLIES, LABELS, strict=True)])


def test_totals_with_a_unit_and_averages_are_not_rows():
    rows = [[text, label, 2] for text, label in zip(TEXTS, LABELS, strict=True)]
    assert read_texts([["内容", "类别", "件数"], *rows, ["合计（件）", "", 24], ["平均值", "", 2]]) == TEXTS


def test_the_hints_of_a_template_are_not_a_row():
    hints = ["必填，不超过200字", "请从下拉框选择"]
    assert read_texts([["内容", "类别"], hints, *zip(TEXTS, LABELS, strict=True)]) == TEXTS


@pytest.mark.parametrize("questions", [["您为什么给出这个分数"] * len(TEXTS), [f"Q-{n}" for n in range(len(TEXTS))]])
def test_the_question_of_a_survey_is_not_taken_as_the_text(questions):
    with pytest.raises(DataError, match="could be any of '问题', '回答'"):
        read_texts([["问题", "回答", "类别"], *zip(questions, TEXTS, LABELS, strict=True)])


def test_the_model_of_a_phone_is_no_rival_to_the_text():
    phones = [f"Orange Mate {number} Pro 国行" for number in range(len(TEXTS))]
    assert read_texts([["反馈内容", "机型", "类别"], *zip(TEXTS, phones, LABELS, strict=True)]) == TEXTS
