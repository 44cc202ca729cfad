"""Identifiers that are easy to miss, and what zhtk says about those that it leaves."""

import pytest
from helpers import cli

import zhtk


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0571-87654321/87654322/87654323", "<PHONE>/<PHONE>/<PHONE>"),
        ("wu(AT)QQ.COM", "<EMAIL>"),
        ("15987654321/20240105", "<PHONE>/20240105"),
        ("去年营收15000000000", "去年营收15000000000"),
        ("分别是150、2000、3000元", "分别是150、2000、3000元"),
    ],
)
def test_forms_that_are_easy_to_miss(text, expected):
    assert zhtk.Recipe("mask")({"text": text})["text"] == expected


def test_mask_names_the_columns_of_names_and_addresses():
    row = {"text": "漏水", "客户姓名": "王五", "收货地址": "幸福路3号", "紧急联系人": "李四 87654321", "商品名称": "杯"}
    result = cli("mask", [row, row | {"IP地址": ""}])
    assert result.records[0]["紧急联系人"] == "李四 <PHONE>"
    assert result.err.count("'客户姓名', '收货地址', '紧急联系人' can still be read") == 1
    assert not cli("mask", [{"text": "漏水", "商品名称": "杯"}]).err


def test_a_model_without_mask_lists_no_part_of_an_email_address(questions):
    rows = [
        row | {"text": row["text"] + " lilei@postbox.org"} if at % 5 == 0 else row for at, row in enumerate(questions)
    ]
    words = zhtk.train(rows, steps="norm | seg", holdout=0).common_words.tobytes().decode()
    assert "发票" in words and "lilei" not in words and "postbox" not in words
