"""References in formulas follow the cells when columns are inserted, and nothing else changes."""

from functools import partial

import pytest

from zhtk.io.excel.formulas import copy_formula, edit_ranges, shift_for_insertion, with_sheets_renamed


@pytest.mark.parametrize(
    ("formula", "formula_sheet", "expected"),
    [
        ("SUM(C1:D2,$D$1,d$3,D:E,4:5)", "工单", "SUM(C1:F2,$F$1,F$3,F:G,4:5)"),
        ("D1+工单!D1+'工单'!D1:Z1+其他!D1:E1", "其他", "D1+工单!F1+'工单'!F1:AB1+其他!D1:E1"),
        ("SUM(A1:XFD1)", "工单", "SUM(A1:XFD1)"),
        ('"D1""D1"&D1', "工单", '"D1""D1"&F1'),
        ("LOG10(1E5)+T[D1]+ZZZ1+D1_total+合计D1", "工单", "LOG10(1E5)+T[D1]+ZZZ1+D1_total+合计D1"),
        ("[1]工单!D1+'[2]工单'!D1+Q1!D1+'D1 x'!name", "工单", "[1]工单!D1+'[2]工单'!D1+Q1!D1+'D1 x'!name"),
    ],
)
def test_two_columns_are_inserted_before_d(formula, formula_sheet, expected):
    assert (
        edit_ranges(formula, formula_sheet, "工单", partial(shift_for_insertion, before_column=3, count=2)) == expected
    )


def test_a_copied_formula_moves_its_relative_references():
    assert copy_formula('A1+$A1+A$1+其他!Z:Z+LEN("A1")', rows=2, columns=1) == 'B3+$A3+B$1+其他!AA:AA+LEN("A1")'


def test_a_renamed_sheet_is_quoted():
    renamed = with_sheets_renamed("""'a/b'!A1+'A/B'!total+ab!A1&"'a/b'!A1\"""", {"a/b": "a'b"})
    assert renamed == """'a''b'!A1+'a''b'!total+ab!A1&"'a/b'!A1\""""
