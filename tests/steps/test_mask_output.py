"""Nothing that `mask` writes holds what it masked."""

import zipfile
from pathlib import Path

import pytest
import xlsxwriter
from helpers import cli

import zhtk


def test_every_field_is_masked():
    row = {
        "text": "打15987654321，或者87654321",
        "座机": "87654321",
        "备注": ["见87654321", {"n": 15987654321.0}],
        "联系电话": {"家": 76543210},
        "身份证号": "3.30106E+17",
        "微信号": "lilei_sky",
        "15987654322": 1,
        "15987654323": 2,
    }
    assert zhtk.Recipe("mask")(row) == {
        "text": "打<PHONE>，或者<PHONE>",
        "座机": "<PHONE>",
        "备注": ["见<PHONE>", {"n": "<PHONE>"}],
        "联系电话": {"家": "<PHONE>"},
        "身份证号": "<ID>",
        "微信号": "<USER>",
        "<PHONE>": 1,
        "<PHONE>_2": 2,
        "_steps": "mask",
    }
    assert row["座机"] == "87654321"


def test_other_cells_keep_their_values_and_types():
    row = {
        "text": "发票丢了",
        "编号": 20240105001,
        "金额": 15987654321,
        "来电时间": "2024-01-05 10:30:00",
        "手机型号": "M2102K1C 123456",
        "电话": "12366",
        "hotel": "1234567",
        "score": 0.15987654321,
        "id": 4111111111111111,
        "空": None,
    }
    assert zhtk.Recipe("mask")(row) == row | {"_steps": "mask"}


def test_a_number_cut_into_the_users_own_tokens():
    assert zhtk.Recipe("mask")({"tokens": ["打", "159", "8765", "4321"]})["tokens"] == ["打", "<PHONE>"]


@pytest.mark.parametrize("recipe", ["mask --drop-raw", "norm | mask | lower", "norm | mask | seg | rare --min-df 1"])
def test_a_recipe_keeps_no_original(recipe):
    row = {"标题": "打15987654321", "内容": "ＯＫ，a@example.org", "来电号码": 15987654321}
    out = cli(["run", recipe], [row]).out
    assert "PHONE" in out and "1598" not in out and "example" not in out
    assert cli(recipe, [row]).out == out


@pytest.mark.parametrize("recipe", ["mask --remove | seg", "lower | mask"])
def test_masked_rows_train_a_model_that_gives_the_users_rows_back(recipe, questions):
    rows = [row | {"text": row["text"] + "，Tel 15987654321"} for row in questions[:60]]
    trained = cli(f"{recipe} | train -o m.zhtk", rows)
    assert trained.status == 0, trained.err
    assert cli("predict -m m.zhtk", rows[:1]).json["text"] == rows[0]["text"]


@pytest.mark.parametrize("command", ["mask in.xlsx -o out/in.xlsx", "run mask in.xlsx --out-dir out --to xlsx"])
def test_a_workbook_holds_no_trace(command):
    Path("out").mkdir()
    with xlsxwriter.Workbook("in.xlsx") as book:
        book.set_properties({"author": "15987654320"})
        for name in "客户15987654321", "客户15987654322":
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, ["内容15987654323", "手机"])
            sheet.write_row(1, 0, ["发票丢了，打15987654324", 15987654325])
    done = cli(f"{command} --text-field 1 --header yes")
    assert done.status == 0, done.err
    with zipfile.ZipFile("out/in.xlsx") as written:
        assert not [name for name in written.namelist() if b"1598765" in written.read(name)]
        assert sum(name.startswith("xl/worksheets/sheet") for name in written.namelist()) == 2


def test_the_only_copy_of_the_originals_is_not_replaced():
    Path("a.csv").write_text("内容,类别\n打15987654321,甲\n", encoding="utf-8")
    assert "is an input" in cli("mask a.csv -o a.csv").err
    assert "15987654321" in Path("a.csv").read_text(encoding="utf-8")
