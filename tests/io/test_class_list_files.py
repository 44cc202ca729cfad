"""A list of classes gets the same checks as a table of rows."""

from pathlib import Path

import openpyxl
import pytest

import zhtk
from zhtk.io.class_list import read_class_list


def test_an_unclosed_quote_does_not_swallow_the_later_classes():
    Path("classes.csv").write_text('# 2024\n体育,"足球\n财经,股票\n教育,高考\n', encoding="utf-8")
    with pytest.raises(zhtk.DataError, match=r"line 2: .* not closed"):
        read_class_list("classes.csv")


def test_a_tab_separated_description_may_start_with_a_quote():
    Path("classes.tsv").write_text('体育\t"足球\n财经\t股票\n', encoding="utf-8")
    assert list(read_class_list("classes.tsv")) == ["体育", "财经"]


def test_a_vast_and_nearly_empty_sheet_is_refused():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "体育", "财经"
    book.save("classes.xlsx")
    with pytest.raises(zhtk.DataError, match="cells"):
        read_class_list("classes.xlsx")
