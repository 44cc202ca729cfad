"""Dictionaries and stop lists as other programs write them."""

from pathlib import Path

import openpyxl
import pytest

import zhtk
from zhtk.runtime.notes import note_handler
from zhtk.steps.recipe import Recipe
from zhtk.text.lexicon import find_lexicon

RIME_HEADER = '# Rime dictionary\n---\nname: mine\nversion: "1"\nimport_tables:\n  - base\n...\n\n'


def words_of(content):
    Path("mine.txt").write_text(content, encoding="utf-8")
    return set(find_lexicon("mine.txt").words)


@pytest.mark.parametrize(
    "content",
    [
        "数电票  shu4 dian4 piao4   \n残保金  can2 bao3 jin1\n",
        "数电票 shù diàn piào\n残保金\n",
        "数电票 Shu Dian Piao\n残保金 Can Bao Jin\n",
        "数电票 shudianpiao\n残保金 canbaojin\n",
        "数电票,shu dian piao\n残保金,can bao jin\n",
        "'shu'dian'piao 数电票\n'can'bao'jin 残保金\n",
        "; exported words\nshu'dian'piao 数电票 5\ncan'bao'jin 残保金 1\n",
        "数电票(shu|dian|piao) 3\n残保金(can|bao|jin) 20\n",
        "数电票\t12366\tN,ADJ,\n残保金\t7\t\n",
        "数电票 12366 N,ADJ,\n残保金 7 N,\n",
        "数电票\t3\tshu dian piao\n残保金\t1\tcan bao jin\n",
        "数电票 \t 1,024\n残保金\t 88\n",
        "数电票\t0.25\t名词\n残保金\t1e-05\t名词\n",
        "数电票 3 名词\n残保金 5 名词\n",
        "数电票 nz 3 n 2\n残保金 nz 1\n",
        "数电票\tnz\n残保金\tn\n",
        RIME_HEADER + "数电票\tshu dian piao\t100\n残保金\n",
        RIME_HEADER + "数电票\tojsf\n残保金\tgwqq\t5%\n",
        "數電票 数电票 [shu4 dian4 piao4] /e-invoice/\n殘保金 残保金 [can2 bao3 jin1] /a levy/see 就业/\n",
        "1\t数电票\n2\t残保金\n",
        "1. 数电票\n2. 残保金\n",
        '税务词表\n序号,词条,释义\n1,数电票,"电子发票,全面数字化"\n2,残保金,一种基金\n',
        "名称\t词频\t备注\n数电票\t3\t新词\n残保金\t\t简称\n",
        "word freq pos\n数电票 3 n\n残保金 5 n\n",
        "// 税务\n数电票\n残保金\n",
    ],
)
def test_a_dictionary_gives_its_words_alone(content):
    assert words_of(content) == {"数电票", "残保金"}


def test_a_dictionary_may_have_words_that_are_not_chinese():
    assert words_of("iPhone 15 3 nz\nC++ 8\n维生素 C 2 n\n12366 9 m\n") == {"iPhone 15", "C++", "维生素 C", "12366"}
    assert words_of(RIME_HEADER + "T恤\tt xu\t3\nApple Pay\tapplepay\t1\n") == {"T恤", "Apple Pay"}


@pytest.mark.parametrize(
    "words",
    [
        ["华为 mate", "苹果 iPhone", "增值税 VAT", "发票"],
        ["iPhone 15", "vitamin c", "618 大促", "发票", "社保", "个税"],
        ["word", "count", "//", ";", "#", "---", "...", "f(x)", "财税(2019)13号"],
    ],
)
def test_a_plain_list_loses_nothing(words):
    assert words_of("\n".join(words)) == set(words)


def test_a_line_of_several_words_loses_none():
    assert words_of("发票,12366,UKey,社保\nthe\tof\ta\n") == {"发票", "12366", "UKey", "社保", "the", "of", "a"}


def test_a_sheet_gives_its_column_of_words():
    book = openpyxl.Workbook()
    for row in ["分类", "术语", "释义"], ["发票", "数电票", "电子\n发票"], [None, "残保金", "一种基金"]:
        book.active.append(row)
    book.save("mine.xlsx")
    assert set(find_lexicon("mine.xlsx").words) == {"数电票", "残保金"}


def test_a_binary_dictionary_is_refused():
    Path("mine.scel").write_bytes(b"\x40\x15\0\0DCS\x01\x01\0\0\0")
    with pytest.raises(zhtk.DataError, match="Export it as text"):
        find_lexicon("mine.scel")


def test_a_path_may_start_at_home(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    words_of("数电票\n")
    assert find_lexicon("~/mine.txt").words == ("数电票",)


def stop(options):
    notes = []
    with note_handler(notes.append):
        (row,) = Recipe(f"stop {options}")(["我的发票没有了"])
    return row["text"], "".join(notes)


def test_a_stop_list_with_negations_is_obeyed_aloud():
    words_of("的\n没有\n不\n")
    text, notes = stop("--lexicon mine.txt")
    assert text == "我发票了" and "negations" in notes and "--keep '不,没有'" in notes
    assert stop("--lexicon mine.txt --keep 不,没有") == ("我发票没有了", "")


def test_tags_that_remove_negations_are_noted():
    assert "negations" in stop("--pos d")[1]
    assert stop("--pos u")[1] == stop("")[1] == stop("--lexicon tax")[1] == ""
