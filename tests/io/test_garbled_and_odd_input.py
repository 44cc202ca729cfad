"""Input that is easy to misread: destroyed Chinese, a retyped header, an .ods file and our own hidden sheet."""

import zipfile
from pathlib import Path

import openpyxl
import pytest
from helpers import cli
from tables import read_with_notes

import zhtk
from zhtk.core.errors import DataError
from zhtk.io.excel.sheet_names import CHOICES_SHEET


def test_a_garbled_text_gets_no_answer(model_file):
    texts = ["????????", "????app????", "发票丢了怎么办???"]
    typed = cli(["predict", "-m", model_file, *(f"--text={text}" for text in texts)]).records
    for *garbled, question in typed, zhtk.load(model_file).predict(texts):
        assert all(record["pred"] is None and "encoding" in record["reason"] for record in garbled)
        assert question["pred"]


@pytest.mark.parametrize("header", [" label_before ", "Label_Before", "LABEL_BEFORE"])
def test_a_review_sheet_is_known_by_a_retyped_header(header):
    Path("rows.csv").write_text("text,label\n发票丢了,a\n怎么退税,b\n", encoding="utf-8")
    Path("review.csv").write_text(f"text,label,{header}\n发票丢了,c,a\n", encoding="utf-8")
    assert [record["label"] for record in cli("convert rows.csv review.csv").records] == ["c", "b"]


@pytest.mark.parametrize("name", ["rows.ods", "rows.xlsx"])
def test_an_ods_file_is_refused_by_name(name):
    with zipfile.ZipFile(name, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
    with pytest.raises(DataError, match=r"\(\.ods\)\. Save it as \.xlsx"):
        zhtk.read(name)


def test_our_own_hidden_sheet_gets_no_note():
    book = openpyxl.Workbook()
    book.active.append(["text", "label"])
    book.active.append(["发票丢了", "a"])
    book.create_sheet(CHOICES_SHEET).sheet_state = "hidden"
    book.save("review.xlsx")
    assert read_with_notes("review.xlsx")[1] == []
