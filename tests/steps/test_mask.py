import zipfile

import pytest
from helpers import cli

import zhtk

HIDDEN = {
    "PHONE": [
        "13812345678",
        "138-1234-5678",
        "+86 138 1234 5678",
        "１３８１２３４５６７８",
        "010-62345678",
        "(0571)8765 4321",
    ],
    "ID": ["11010519491231002X", "110105 19491231 002x"],
    "CARD": ["6222021234567890123", "4111 1111 1111 1111"],
    "EMAIL": ["li.lei+tax@example.org"],
    "URL": ["https://example.org/a?id=13812345678", "www.example.org", "t.cn/Ab3"],
    "USER": ["@税务小助手", "@li_lei"],
    "PLATE": ["京A12345", "粤b·d12345"],
}


@pytest.mark.parametrize(("kind", "text"), [(kind, text) for kind, texts in HIDDEN.items() for text in texts])
def test_identifiers_become_placeholders(kind, text):
    assert zhtk.Recipe("mask")(f"请看{text}，2024年的")["text"] == f"请看<{kind}>，2024年的"


@pytest.mark.parametrize(
    "text",
    [
        "打12366或400-810-8888",
        "金额13000000000元，¥13812345678.50",
        "2024-01-05和20240105，2019-2023年",
        "财税〔2019〕13号，国税发[2009]31号",
        "发票代码044031900111，号码12345678",
        "全电发票24442000000012345678",
        "税号91110108551385082Q",
        "单价@5元，新iPhone15，ASP.NET/C#",
    ],
)
def test_other_numbers_stay(text):
    assert zhtk.Recipe("mask")(text)["text"] == text


def test_a_file_to_share_holds_no_original():
    row = {"标题": "打13812345678", "内容": "ＯＫ，a@example.org", "来电号码": 13812345678, "编号": 7}
    for pipe in "norm | mask --drop-raw | lower", ["run", "norm | mask --drop-raw | lower"]:
        shared = cli(pipe, [row])
        assert "1381" not in shared.out and "example" not in shared.out
        assert (shared.json["_raw"], shared.json["编号"]) == ("打<PHONE> OK,<EMAIL>", 7)
    assert "_raw" not in cli("mask --drop-raw", [row]).json


def test_it_must_come_before_steps_that_cut():
    assert "Use: mask | seg" in cli("seg | mask", "13812345678\n").err


def test_nothing_remains_in_models_or_reports(questions):
    rows = [row | {"text": row["text"] + "，找 lilei@example.org 13812345678"} for row in questions]
    rows.append(rows[0] | {"label": "其他"})
    cli("train -o m.zhtk", rows)
    assert b"lilei" not in zipfile.ZipFile("m.zhtk").read("weights.safetensors")
    explained = cli("explain -m m.zhtk", rows[:1]).json["explanation"]
    for report in cli("mask | stats", rows).out, cli("mask | cluster -k 3 -o out.jsonl", rows).out, str(explained):
        assert "phone" in report.lower() and "1381" not in report and "lilei" not in report
