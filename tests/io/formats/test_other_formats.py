"""Files as other tools write them."""

import json
import zipfile
from pathlib import Path

import pytest
from helpers import cli, jsonl

import zhtk
from zhtk.io import READ_FORMATS
from zhtk.io.formats.registry import BINARY_FORMATS, TEXT_FORMATS

PAIRS = [
    ("我的发票丢了", "发票"),
    ("个税什么时候申报", "申报"),
    ("电子发票在哪里下载", "发票"),
    ("这个月可以不申报吗", "申报"),
    ("发票开错了能作废吗", "发票"),
    ("申报表怎么填", "申报"),
]


def each(make):
    return [make(at, text, label) for at, (text, label) in enumerate(PAIRS)]


def lines(pattern, header=""):
    return header + "".join(each(lambda at, text, label: pattern.format(at=at, text=text, label=label) + "\n"))


def read(name, content, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return pairs(zhtk.read(name, **options))


def pairs(rows):
    def single(label):
        return label[0] if isinstance(label, list) and len(label) == 1 else label

    return [(row.get("text"), single(row.get("label"))) for row in rows]


def choice(label, **more):
    return {"result": [{"from_name": "topic", "value": {"choices": [label]}}], **more}


ROWS = each(lambda _, text, label: {"query": text, "intent": label})
SHAPES = {
    "rasa.json": {"rasa_nlu_data": {"common_examples": each(lambda _, text, label: {"text": text, "intent": label})}},
    "rasa.yml": lines(
        "- intent: {label}\n  examples: |\n    - [{text}](thing)", "nlu:\n- synonym: a\n  examples: |\n    - b\n"
    ),
    "studio.json": each(
        lambda _, text, label: {
            "data": {"content": text},
            "annotations": [choice(label), choice("x", was_cancelled=True)],
        }
    ),
    "doccano.jsonl": jsonl(each(lambda at, text, label: {"id": at, "data": text, "label": [label]})),
    "alpaca.json": each(lambda _, text, label: {"instruction": "分类", "input": text, "output": label}),
    "chat.jsonl": jsonl(
        each(
            lambda _, text, label: {
                "messages": [
                    {"role": role, "content": said}
                    for role, said in (("system", "分类"), ("user", text), ("assistant", label))
                ]
            }
        )
    ),
    "sharegpt.json": each(
        lambda _, text, label: {"conversations": [{"from": "human", "value": text}, {"from": "gpt", "value": label}]}
    ),
    "keyed.json": json.dumps({f"q{at}": row for at, row in enumerate(ROWS)}, indent=1),
    "columns.json": {name: dict(enumerate(row[name] for row in ROWS)) for name in ROWS[0]},
    "split.json": {"columns": ["问题", "类别"], "index": [*range(6)], "data": PAIRS},
    "values.json": PAIRS,
    "wrapped.json": {"total": 6, "data": ROWS},
    "tokens.jsonl": jsonl(each(lambda _, text, label: {"doc_token": list(text), "doc_label": [label]})),
    "numbered.csv": lines("{at},{text},{label}", ",0,1\n"),
    "list.csv": lines("{text},['{label}']", "text,label\n"),
    "pipes.csv": lines("{label}|,|{text}", "label|,|ques\n"),
    "bar.csv": lines("{text}|{label}", "问题|类别\n"),
    "bangs.txt": lines("900{at}_!_{label}_!_{text}"),
    "ids.txt": lines("900{at},{label},{text}"),
    "dated.tsv": lines("{text}\t{label}\t2024-01-0{at}"),
    "two-headers.tsv": lines("{text}\t{label}", "text\tlabel\n文本\t标签\n"),
    "flags.csv": "问题,发票,申报\n"
    + "".join(f"{text},{+(label == '发票')},{+(label == '申报')}\n" for text, label in PAIRS),
}


@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_gives_a_row_for_each_example(name):
    assert read(name, SHAPES[name]) == PAIRS
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write(name, f"export/{name}")
        archive.writestr("__MACOSX/._x", "x")
    assert pairs(zhtk.read("a.zip")) == PAIRS


def test_the_table_has_every_format_that_can_be_named():
    assert sorted(READ_FORMATS) == sorted([*BINARY_FORMATS, *TEXT_FORMATS])


def test_rows_of_another_format_survive_a_pipe():
    read("chat.jsonl", SHAPES["chat.jsonl"])
    assert pairs(cli("seg chat.jsonl | convert").records) == PAIRS


def test_any_separator():
    assert read("a.txt", lines("{text}<>{label}"), sep="<>") == PAIRS
    for pattern in "{text} {label}", "{label} {text}":
        content = lines(pattern) + pattern.format(text="UKey 怎么 用", label="发票")
        assert read("a.txt", content, sep="space") == [*PAIRS, ("UKey 怎么 用", "发票")]
    refusal = cli("train a.txt").err
    assert "--sep space" in refusal and "发票 我的发票丢了" in refusal


def test_a_last_column_of_text_keeps_its_commas():
    for header in "id,label,text\n", "":
        content = lines("900{at},{label},{text}", header) + "9007,发票,丢了,急,很急\n"
        assert read("a.csv", content) == [*PAIRS, ("丢了,急,很急", "发票")]


def test_dotted_paths_are_remembered():
    content = jsonl(each(lambda _, text, label: {"a": {"b": [text]}, "c": {"d": label}}))
    assert read("a.jsonl", content, text_field="a.b.0", label_field="c.d") == PAIRS
    assert cli("seg a.jsonl --text-field a.b.0 --label-field c.d | train -o m.zhtk").status == 0
    assert cli("eval -m m.zhtk a.jsonl").json["accuracy"] == 1


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("a.csv", """甲,"['a', 'b']\""""),
        ("a.csv", "甲,['a' 'b']"),
        ("a.csv", '''甲,"{""choices"": [""a"", ""b""]}"'''),
        ("a.txt", "__label__a, __label__b 甲"),
    ],
)
def test_printed_lists_are_lists(name, line):
    assert read(name, "text,label\n" * (name == "a.csv") + line) == [("甲", ["a", "b"])]


def test_paths_listed_with_their_ancestors():
    assert read("a.tsv", "text\tlabel\n甲\ta,a##b\n乙\ta,a##b,a##c\n") == [("甲", "a##b"), ("乙", ["a##b", "a##c"])]


@pytest.mark.parametrize("mark", "#,|")
def test_labels_that_may_be_lists_are_refused(mark):
    rows = [{"text": text, "label": label} for text, label in [*PAIRS, ("申报发票", f"申报{mark}发票")]]
    assert f"--label-sep '{mark}'" in cli("train", rows).err
    assert cli(["train", "--label-sep", mark], rows).json["valid"]["multilabel"]
    assert len(cli(["train", "--label-sep", ""], rows).json["valid"]["classes"]) == 3


def test_two_plausible_labels_are_refused_with_the_first_row():
    read("a.tsv", lines("{text}\t{label}\tx{label}"))
    refusal = cli("train a.tsv")
    assert refusal.status == 1 and "--label-field" in refusal.err and "column3='x发票'" in refusal.err


@pytest.mark.parametrize(
    "pattern", ["data/{part}/{part}_{label}.txt", "data/{label}.{part}.txt", "data/{part}/{label}/{at}.txt"]
)
def test_parts_are_no_classes_and_test_rows_are_not_trained_on(pattern):
    for at, (text, label) in enumerate(PAIRS):
        path = Path(pattern.format(part="train" if at < 4 else "test", label=label, at=at))
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            print(text, file=file)
    assert sorted(pairs(zhtk.read("data"))) == sorted(PAIRS)
    assert cli("seg data | train -o m.zhtk").json["rows"] == 4
    assert cli("eval -m m.zhtk data").json["rows"] == 2


def test_yaml_cannot_multiply():
    with pytest.raises(zhtk.DataError, match="aliases"):
        read("a.yml", "a: &a [x, x]\nnlu:\n- intent: b\n  examples: *a\n")
