"""Totals, second headers and error values are not trained on, and a note counts them."""

from pathlib import Path

import openpyxl
import pytest
from helpers import jsonl
from openpyxl.worksheet.table import Table
from tables import LABELS, TEXTS, read_with_notes, save_csv, save_workbook

import zhtk
from zhtk import DataError
from zhtk.io.batch import Needs
from zhtk.io.formats import opening

HEADER = ["编号", "内容", "类别", "金额"]
ROWS = [[at + 1, text, label, 10 * at] for at, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True))]


@pytest.fixture(params=["a.csv", "a.xlsx"])
def read_rows(request):
    def read(rows, **options):
        if request.param == "a.csv":
            save_csv("a.csv", rows)
        else:
            save_workbook("a.xlsx", {"明细": rows})
        records, notes = read_with_notes(request.param, **options)
        return [record["text"] for record in records], "\n".join(notes)

    return read


@pytest.mark.parametrize(
    "totals",
    [
        ["合计", "", "", 660],
        ["", "总 计：", 12, "1,660.50"],
        ["Grand Total", 12, 12, 660],
        ["", "", "物流 汇总", 180],
        ["共12条记录", "", "", ""],
        ["小计", "-", "-", "=SUM(D2:D5)"],
    ],
)
def test_totals(read_rows, totals):
    texts, notes = read_rows([HEADER, *ROWS[:4], totals, *ROWS[4:], totals])
    assert texts == TEXTS and "left out 2 rows of totals (lines 6, 15)" in notes


def test_the_totals_row_of_an_excel_table_may_say_anything():
    save_workbook("a.xlsx", {"明细": [HEADER, *ROWS, ["", "全部门店", "三类", 660]]})
    book = openpyxl.load_workbook("a.xlsx")
    book.active.add_table(Table(displayName="Sales", ref="A1:D14", totalsRowCount=1))
    book.save("a.xlsx")
    assert [record["text"] for record in zhtk.read("a.xlsx")] == TEXTS


def test_a_text_or_class_may_be_a_word_for_totals(read_rows):
    rows = [["合计", "报表"], ["汇总", 1], ["怎么汇总申报", "汇总"], ["合计金额不对", 1], ["所得税 汇总", 2]]
    assert read_rows([["内容", "类别"], *rows])[0] == [text for text, _ in rows]


@pytest.mark.parametrize(
    "second",
    [
        ["id", "message", "dept", "amount"],
        ["序号", "留言内容", "所属部门", "元"],
        ["", "", "", "元"],
        ["", "（必填）", "（选填）", "（元）"],
        ["int", "string", "string", "float"],
    ],
)
def test_a_second_header(read_rows, second):
    texts, notes = read_rows([HEADER, second, *ROWS])
    assert texts == TEXTS and "skipped line 2" in notes
    texts, notes = read_rows([HEADER, second, *ROWS[:6], HEADER, second, *ROWS[6:]])
    assert texts == TEXTS and "left out 2 rows in which the header" in notes


@pytest.mark.parametrize("first", [["发票问题", "物流"], ["hello", "问候"], ["太慢了", "独类"], ["（无）", ""]])
def test_an_unusual_first_row_is_kept(read_rows, first):
    assert read_rows([["内容", "类别"], first, *zip(TEXTS, LABELS, strict=True)])[0] == [first[0], *TEXTS]


@pytest.mark.parametrize("again", [HEADER, [" 编号", "内容 ", "类别", "金额"], ["ID", "Text", "Label", "Sum"]])
def test_a_header_further_down(read_rows, again):
    texts, notes = read_rows([HEADER, *ROWS[:6], again, *ROWS[6:]])
    assert texts == TEXTS and "(line 8)" in notes


def test_a_header_in_another_order_is_refused(read_rows):
    with pytest.raises(DataError, match="line 14: the header comes again"):
        read_rows([HEADER, *ROWS, ["编号", "类别", "内容", "金额"], [13, "物流", "太慢了", 5]])


@pytest.mark.parametrize(
    "header",
    [
        ["row", "body_as_typed_by_the_customer_online", "dept", "paid"],
        ["序号", "请写下您对本次购物的任何意见或者建议，我们会认真阅读每一条并且尽快改进", "归口", "2024"],
    ],
)
def test_a_header_of_unknown_names(read_rows, header):
    options = {"text_field": ("2",), "label_field": ("3",)}
    assert read_rows([header, *ROWS[:6], header, *ROWS[6:], ["合计", "", "", 660]], **options)[0] == TEXTS


def test_english_names_above_a_few_chinese_rows(read_rows):
    assert read_rows([["reviewbody", "dept"], *zip(TEXTS[:4], LABELS, strict=False)])[0] == TEXTS[:4]


@pytest.mark.parametrize("error", ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "Err:502"])
def test_error_values_are_missing(error):
    rows = [["内容", "类别", "金额"], [TEXTS[0], error, error], [error, "物流", 1], ["#双十一#", "#1", 2]]
    save_csv("a.csv", rows)
    save_workbook("a.xlsx", {"明细": rows})
    for path in "a.csv", "a.xlsx":
        records, notes = read_with_notes(path)
        assert [(row["text"], row["label"]) for row in records] == [(TEXTS[0], ""), ("", "物流"), ("#双十一#", "#1")]
        assert records[0]["金额"] == error
        assert "the text is an error value" in notes[0] and "in 1 row. It is read as missing (line 2)" in notes[1]


def test_error_values_in_levels_and_json():
    save_csv("a.csv", [["内容", "一级分类", "二级分类"], ["太慢", "物流", "#N/A"], ["坏了", "#N/A", "#N/A"]])
    assert [record["label"] for record in zhtk.read("a.csv")] == ["物流", None]
    rows = [{"text": "太慢", "label": ["物流", "#N/A"]}, {"text": "坏了", "label": "#N/A"}]
    Path("a.jsonl").write_text(jsonl(rows), encoding="utf-8")
    assert [record["label"] for record in read_with_notes("a.jsonl", needs=Needs(labels=True))[0]] == [["物流"], ""]


def test_one_note_counts_all_the_chunks(monkeypatch):
    monkeypatch.setattr(opening, "BLOCK_BYTES", 4096)
    save_csv("a.csv", [["内容", "类别"], *[[TEXTS[0], "#N/A"], [TEXTS[1], "质量"]] * 20_000])
    (said,) = read_with_notes("a.csv")[1]
    assert "in 20,000 rows" in said and "lines 2, 4, 6, 8, 10 and 19,995 more" in said
