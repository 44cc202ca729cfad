"""Files as people save them, in and out."""

import csv
import datetime
import gzip
import io
import json
import zipfile
from pathlib import Path

import openpyxl
import pytest
import xlwt
from helpers import cli, jsonl
from hypothesis import given
from hypothesis import strategies as st

import zhtk
from zhtk import DataError
from zhtk.io.batch import Batch, ReadOptions
from zhtk.io.columns.error_values import is_error_value
from zhtk.io.files import decoding as text
from zhtk.io.files import zips
from zhtk.io.formats import opening
from zhtk.io.writer import Writer
from zhtk.text.lexicon import find_lexicon

PAIRS = [
    ("我的发票丢了，应该怎么办", "发票"),
    ("个人所得税什么时候申报", "申报"),
    ("电子发票在哪里下载", "发票"),
    ("这个月可以不申报吗", "申报"),
    ("发票开错了能作废吗", "发票"),
]
ROWS = [{"text": text, "label": label} for text, label in PAIRS]


def read(path, content=None, **options):
    if content is not None:
        Path(path).write_bytes(content.encode() if isinstance(content, str) else content)
    return zhtk.read(path, **options)


def write(path, records):
    writer = Writer(path)
    writer.write([writer.pack(Batch("", records, range(len(records))))])


def lines(pattern, header=""):
    return header + "".join(pattern.format(*pair) + "\n" for pair in PAIRS)


def save_sheet(path, *sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)


SHAPES = {
    "a.jsonl": jsonl(ROWS),
    "names.json": jsonl({"Sentence ": text, "类别": label} for text, label in PAIRS),
    "array.json": json.dumps(ROWS, ensure_ascii=False, indent=2),
    "flat.json": json.dumps(ROWS),
    "jq.json": "\n".join(json.dumps(row, ensure_ascii=False, indent=2) for row in ROWS),
    "a.csv": lines("{},{}", "text,label\n"),
    "semicolon.csv": lines("{1};{0}", " LABEL ; Review\n"),
    "quoted.csv": lines('"{}","{}"', '"问题","类别"\n'),
    "long-names.csv": lines("{},{}", "来电内容,业务类型\n"),
    "bare.csv": lines("{},{}"),
    "title.csv": lines("{},{}\n,", "一月工单\n导出于2024年,\n\n问题,类别\n"),
    "trailing.csv": lines("{},{},,", "text,label,,\n"),
    "twice.csv": "text,label\n" + lines("{},{}", "\ufefftext,label\n"),
    "a.tsv": lines("{1}\t{0}", "label\ttext_a\n"),
    "text-first.txt": lines("{}\t{}"),
    "label-first.txt": lines("{1}\t{0}"),
    "fasttext.txt": lines("__label__{1} {0}"),
    "label-last.txt": lines("{0}\t__label__{1}"),
}


@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_gives_the_same_records(name):
    content = SHAPES[name]
    assert read(name, content) == ROWS
    assert read("unnamed", content) == ROWS
    assert read(name + ".gz", gzip.compress(content.encode())) == ROWS
    for ending in "\r\n", "\r":
        assert read(name, ending + content.replace("\n", ending)) == ROWS
    for encoding in "utf-8-sig", "gb18030", "utf-16":
        assert read(name, content.encode(encoding)) == ROWS


def test_big5_and_a_stated_encoding():
    assert read("a.csv", "問題,類別\n我的發票不見了怎麼辦,發票\n".encode("big5")) == [
        {"text": "我的發票不見了怎麼辦", "label": "發票"}
    ]
    assert read("a.txt", "呢間餐廳嘅嘢食好好味\n".encode("big5hkscs")) == [{"text": "呢間餐廳嘅嘢食好好味"}]
    assert read("a.txt", "失效".encode("gbk"), encoding="gbk") == [{"text": "失效"}]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
@pytest.mark.parametrize("size", [97, 256, 1001])
def test_blocks_may_end_anywhere(monkeypatch, encoding, size):
    monkeypatch.setattr(opening, "BLOCK_BYTES", size)
    rows = [{"text": "plain", "label": "a"}] * 30 + [
        {"text": f"{row['text']}\n第二行", "label": "b"} for row in ROWS
    ] * 30
    content = "text,label\r\n" + "".join(f'"{row["text"]}",{row["label"]}\r\n' for row in rows)
    assert read("a.csv", content.encode(encoding)) == rows
    assert read("a.csv.gz", gzip.compress(content.encode(encoding)) + gzip.compress(b"")) == rows


@given(
    st.text(
        st.sampled_from("发票税失效é，!😀\u200b①a１") | st.characters(categories=["L", "P", "So"]),
        min_size=1,
        max_size=6,
    )
)
def test_utf8_is_never_taken_for_something_else(line):
    assert b"".join(text.utf8_blocks([line.encode() + b"\n"], "")).decode() == line + "\n"


@pytest.mark.parametrize(
    "line", ["我爱北京", "你好,请问怎么办", "问题,怎么办", "问题", "[哈哈]真好", "12366", "{笑}好"]
)
def test_plain_lines(line):
    assert read("unnamed", line + "\n") == [{"text": line}]


def test_stdin_is_sniffed_too():
    assert cli("seg", "我爱北京\n").json["tokens"] == ["我", "爱", "北京"]
    save_sheet("a.xlsx", [["问题", "类别"], *PAIRS])
    for content in Path("a.xlsx").read_bytes(), gzip.compress(SHAPES["a.csv"].encode("gbk")):
        assert cli("convert", content).records == ROWS


def test_stray_quotes_and_a_class_named_like_a_column():
    assert [row["text"] for row in read("a.tsv", '"非诚勿扰"开播\t1\n"他说\t2\n她说"\t1\n')] == [
        '"非诚勿扰"开播',
        '"他说',
        '她说"',
    ]
    assert len(read("a.csv", "页面打不开,问题\n希望加个按钮,建议\n登录总是失败,问题\n")) == 3
    assert read("a.csv", "text\n你好,请问\n") == [{"text": "你好,请问"}]


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("热线工单,\n单位：某局,日期：2024\n问题,类别\n发票丢了,甲\n", {"text": "发票丢了", "label": "甲"}),
        ("类型,热线工单\n问 题,类 别\n发票丢了,甲\n", {"text": "发票丢了", "label": "甲"}),
        ("问题类型,来电原话\n甲,发票丢了\n乙,怎么退税\n", {"text": "发票丢了", "label": "甲"}),
        ("订单号,留言\n2024-0001,发票丢了\n2024-0002,退税\n", {"订单号": "2024-0001", "text": "发票丢了"}),
        ("系统打不开,问题\n发票丢了,开票\n怎么退税,退税\n", {"text": "系统打不开", "label": "问题"}),
        ("问题,类别,类别\n问题,一级,二级\n丢了,甲,乙\n", {"text": "丢了", "label": "甲", "类别_3": "乙"}),
        ("好吃,positive\n", {"text": "好吃", "label": "positive"}),
        ("text,label\nNaN,NaN\n", {"text": "NaN", "label": ""}),
        ("问题,类别,渠道\n发票丢了,发票,渠道\n", {"text": "发票丢了", "label": "发票", "渠道": "渠道"}),
        ("专票丢了咋办,独类\n" + "社保怎么补缴,甲\n出口退税多久,乙\n" * 9, {"text": "专票丢了咋办", "label": "独类"}),
        ("原话,归口\n" + "社保怎么补缴,甲\n出口退税多久,乙\n" * 9, {"text": "社保怎么补缴", "label": "甲"}),
    ],
)
def test_awkward_headers(content, first):
    assert read("a.csv", content)[0] == first


def test_a_slow_pipe_reads_like_a_file():
    pieces = [line.encode() + b"\n" for line in SHAPES["title.csv"].splitlines()]
    chunks = opening.stream_chunks(iter(pieces), "stdin", ReadOptions())
    assert [record for chunk in chunks for record in chunk().records] == ROWS


def test_files_with_different_names_make_one_table():
    read("a.csv", "问题,类别\n丢了,甲\n")
    read("b.csv", "label,text\n乙,退税\n")
    assert cli("convert a.csv b.csv --to tsv").out.split() == ["问题", "类别", "丢了", "甲", "退税", "乙"]


def test_a_lexicon_in_a_workbook():
    save_sheet("words.xlsx", [["词语", "词频"], ["残保金", 5], ["Apple Pay", 3]])
    assert find_lexicon("words.xlsx").words == ("Apple Pay", "残保金")


def test_inputs_are_never_replaced_by_something_else(model_file):
    save_sheet("two.xlsx", [["问题"], ["发票丢了"]], [["备注"]])
    read("a.csv", SHAPES["a.csv"])
    for command in (
        f"predict -m {model_file} two.xlsx -o two.xlsx",
        f"eval -m {model_file} a.csv --errors {model_file}",
        "lexicon suggest a.csv -o a.csv",
        "train two.xlsx --valid a.csv -o a.csv",
    ):
        assert cli(command).status == 2


def test_workbooks():
    table = [["一月工单"], [], ["编号", "问题", "类别"], [1, 12366, 7], [], [2.5, None, "甲"]]
    expected = [{"编号": 1, "text": "12366", "label": 7}, {"编号": 2.5, "text": "", "label": "甲"}]
    save_sheet("a.xlsx", [["请先阅读"]], table, [["text"], ["末页"]])
    assert read("a.xlsx") == expected
    assert read("a.xlsx", sheet="3") == read("a.xlsx", sheet="sheet2") == [{"text": "末页"}]
    book = xlwt.Workbook()
    sheet = book.add_sheet("一")
    for line, row in enumerate(table):
        for column, cell in enumerate(row):
            sheet.write(line, column, cell)
    book.save("a.xls")
    assert read("a.xls") == expected


def test_a_merged_label_belongs_to_each_row():
    save_sheet("a.xlsx", [["问题", "类别"], ["丢了", "发票"], ["开错"]])
    book = openpyxl.load_workbook("a.xlsx")
    book.active.merge_cells("B2:B3")
    book.save("a.xlsx")
    assert [row["label"] for row in read("a.xlsx")] == ["发票", "发票"]


def edit_sheet(path, edit):
    book = openpyxl.load_workbook(path)
    edit(book.worksheets[0])
    book.save(path)


def test_ids_read_as_they_are_shown_and_a_workbook_is_never_rewritten():
    save_sheet("a.xlsx", [["编号", "问题"], [121, "丢了"], [7, "开错"], [5, "退税"]])
    edit_sheet("a.xlsx", lambda sheet: setattr(sheet["A2"], "number_format", "000000"))
    edit_sheet("a.xlsx", lambda sheet: setattr(sheet["A3"], "number_format", '"GD"00-00'))
    assert [row["编号"] for row in read("a.xlsx")] == ["000121", "GD00-07", 5]
    assert cli("seg a.xlsx -o a.xlsx").status == 2


def test_a_remark_beside_the_table_stays_with_its_row():
    save_sheet("a.xlsx", [["问题", "类别"], *PAIRS * 300, ["丢了", "发票", None, "待复核"]])
    assert read("a.xlsx") == [*ROWS * 300, {"text": "丢了", "label": "发票", "column4": "待复核"}]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda sheet: sheet.cell(900_000, 90, "x"), "stray cells.*CL900000"),
        (lambda sheet: sheet.cell(3, 1, "=B2&B3"), "line 3: the text is a formula with no stored value"),
        (lambda sheet: sheet.cell(7, 2, "=B2"), "line 7: the label is a formula"),
        (lambda sheet: setattr(sheet.parent, "active", 1) or setattr(sheet, "sheet_state", "hidden"), "hidden sheet"),
    ],
)
def test_awkward_workbooks_name_the_cause(edit, message):
    save_sheet("a.xlsx", [["问题", "类别"], *PAIRS], [])
    edit_sheet("a.xlsx", edit)
    with pytest.raises(DataError, match=message):
        read("a.xlsx")


def test_gzip_with_trailing_zeros():
    assert read("a.csv.gz", gzip.compress(SHAPES["a.csv"].encode()) + bytes(600)) == ROWS


def test_parquet():
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([{"query": q, "class": k} for q, k in PAIRS]), "a.parquet")
    assert read("a.parquet") == ROWS


def test_folders():
    for name, content in {
        "a/发票.txt": "丢了\n开错\n",
        "a/申报.txt": "逾期",
        "a/.DS_Store": "x",
        "b/发票/1.txt": "丢了\n怎么办",
        "b/README": "x",
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content, encoding="utf-8")
    assert [tuple(row.values()) for row in read("a")] == [("丢了", "发票"), ("开错", "发票"), ("逾期", "申报")]
    assert read("b") == [{"text": "丢了\n怎么办", "label": "发票"}]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("unnamed", '{"text": "甲"\n{"text": "乙"}\n', "line 1: not valid JSON"),
        ("unnamed", '甲"}\n{"text": "乙"}\n', "line 1: not valid JSON"),
        ("a.jsonl", "甲\n", "line 1: not valid JSON"),
        ("a.json", '[\n{"text": "甲"},\n{"text": 乙}]', "line 3: not valid JSON"),
        ("a.json", '[{"text": "甲"}', "not valid JSON"),
        ("a.jsonl", '{"text":"a","x":' + "[" * 300 + "]" * 300 + "}", "levels deep"),
        ("a.json", "[" * 100_000, "levels deep"),
        ("a.jsonl", jsonl(ROWS).encode() + b'{"text":"\xff"}\n', "line 6: not valid text"),
        ("a.csv", "问题,内容,类别\n甲,乙,丙\n", "could be any of '问题', '内容'. Choose with --text-field"),
        ("a.csv", "1,甲,乙\n2,丙,丁\n", "'column1', 'column2', 'column3'. Choose with --text-field"),
        ("a.csv", "text,label\n甲,1\n乙,丙,2\n丁,1\n", "line 3: the row has 3 cells"),
        ("a.csv", SHAPES["a.csv"].encode("gbk") + b"\xb7,1\n", "some of its bytes are broken.*--encoding"),
        ("a.csv", 'text,label\n"甲,1\n乙,2\n', "line 2: a cell opens"),
        ("a.csv.gz", gzip.compress(SHAPES["a.csv"].encode())[:-20], "gzip data is damaged"),
        ("a.xlsx", b"PK\x03\x04 cut short", "not a readable Excel workbook"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1\n", "not text"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_files_name_the_cause(name, content, message):
    with pytest.raises(DataError, match=f"{name}.*{message}"):
        read(name, content)


def test_limits(monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE_BYTES", 1000)
    with pytest.raises(DataError, match="line 2: longer than the limit"):
        read("a.txt", "a\n" + "b" * 2000)
    monkeypatch.setattr(zips, "MAX_UNPACKED_BYTES", 1000)
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("xl/sharedStrings.xml", " " * 2000)
    with pytest.raises(DataError, match="unpacks to more"):
        read("a.xlsx")


def test_the_users_sheet_comes_back_with_predictions(model_file):
    day = datetime.datetime(2024, 1, 5, 9, 30)
    rows = [
        ["编号", "问题", "score", "时间"],
        ["24442000000012345678", "专用发票丢失了", 5, day],
        ["007", "=1+1", 4.5, None],
    ]
    save_sheet("工单.xlsx", rows)
    sheet = openpyxl.load_workbook("工单.xlsx")
    sheet.active["B3"].data_type = "s"
    sheet.save("工单.xlsx")
    assert cli(f"predict -m {model_file} 工单.xlsx -o 结果.xlsx").status == 0
    back = openpyxl.load_workbook("结果.xlsx").active
    header, first, second = (list(row) for row in back.values)
    assert header[:6] == ["编号", "问题", "score_orig", "时间", "pred", "score"]
    assert (first[:5], second[:4]) == ([*rows[1], "发票丢失"], rows[2])
    assert back["B3"].data_type == "s"


def test_a_csv_is_safe_in_excel():
    write("a.csv", [{"text": "=1+1", "id": 24442000000012345678, "n": -5}, {"text": "甲", "late": "@x"}])
    content = Path("a.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbf")
    assert list(csv.reader(io.StringIO(content.decode("utf-8-sig")))) == [
        ["text", "id", "n", "late"],
        ["'=1+1", "24442000000012345678\t", "-5", ""],
        ["甲", "", "", "'@x"],
    ]


def test_a_cell_too_long_for_excel_is_refused():
    for cell in "长" * 40_000, "😀" * 20_000:
        with pytest.raises(DataError, match="32,767"):
            write("a.xlsx", [{"text": cell}])
    assert not Path("a.xlsx").exists()


CELL = st.text(
    st.sampled_from("发票,;\t\n\r\"'=-+@ 01a\u2028\x85<>&_")
    | st.characters(codec="utf-8", exclude_categories=["Cc", "Cf", "Cn"]),
    max_size=14,
).filter(lambda cell: not is_error_value(cell))  # a text such as #N/A is meant to be read as blank


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.csv", "a.tsv", "a.xlsx"])
@given(cells=st.lists(st.tuples(CELL, CELL), min_size=1, max_size=5))
def test_round_trip(name, cells):
    records = [{"text": text, "label": "类", "other": other} for text, other in cells]
    write(name, records)
    assert read(name) == records


@given(st.lists(st.tuples(st.text("发票a1,", min_size=1), st.sampled_from(["甲", "发票 开具", "a_b"])), min_size=1))
def test_fasttext_round_trip(pairs):
    records = [{"text": text, "label": label} for text, label in pairs]
    write("a.ft", records)
    assert read("a.ft") == records


def test_steps_survive_a_table(questions):
    cli("seg -o cut.csv", questions)
    assert read("cut.csv") == cli("seg", questions).records


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "utf-16"])
@pytest.mark.parametrize("start", ["", "a"])
def test_a_first_line_of_megabytes_is_read_in_any_encoding(encoding, start):
    text = start + "增值税发票丢了怎么办" * 80_000
    Path("long.jsonl").write_text(f'{{"text": "{text}"}}\n', encoding=encoding)
    assert zhtk.read("long.jsonl") == [{"text": text}]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
def test_a_table_of_one_column_needs_no_header(name):
    assert read(name, lines("{}")) == [{"text": text} for text, _ in PAIRS]
