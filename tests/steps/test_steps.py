from pathlib import Path

import pytest
from helpers import cli
from hypothesis import given
from hypothesis import strategies as st

from zhtk import Recipe, UsageError
from zhtk.steps import STEPS
from zhtk.text.lexicon import find_lexicon

MESSY = st.text(
    st.sampled_from("我爱北京的了发票个税怎么退，。!?-+.%# \t\n\0aB1２é𠮷👨\u200d\u200b\u0301ب")
    | st.characters(codec="utf-8")
)


def tokens(recipe, text):
    return Recipe(recipe)(text)["tokens"]


def text_after(recipe, text):
    return Recipe(recipe)(text)["text"]


@pytest.mark.parametrize("mode", ["accurate", "search"])
def test_engines_agree(questions, mode):
    texts = [row["text"] for row in questions] + ["70-119元 NEX-C3 1.5G a_b 1.2.3 v1.2%好 3.5% C++ AT&T x.y-1.25a"]
    ours = [row["tokens"] for row in Recipe(f"seg --mode {mode}")(texts)]
    assert ours == [row["tokens"] for row in Recipe(f"seg --mode {mode} --engine jieba")(texts)]


def test_reference_engine_is_jieba(questions):
    import jieba

    texts = [row["text"] for row in questions]
    for recipe, cut in ("seg --engine jieba", {}), ("seg --mode full", {"cut_all": True}):
        expected = [[word.strip() for word in jieba.cut(text, **cut) if word.strip()] for text in texts]
        assert [row["tokens"] for row in Recipe(recipe)(texts)] == expected


@pytest.mark.parametrize(
    ("recipe", "text", "expected"),
    [
        ("seg", "我爱 北京", ["我", "爱", "北京"]),
        ("seg", "去café喝", ["去", "café", "喝"]),
        ("seg", "cafe\u0301好", ["cafe\u0301", "好"]),
        ("seg", "مرحبا بكم", ["مرحبا", "بكم"]),
        ("seg", "好👨‍👩‍👧🇨🇳👍🏽", ["好", "👨‍👩‍👧", "🇨🇳", "👍🏽"]),
        ("seg --engine jieba", "naïve résumé", ["naïve", "résumé"]),
        ("seg --mode char", "买iPhone15，𠮷好", ["买", "iPhone15", "，", "𠮷", "好"]),
        ("seg --mode space", "增值税  发票\u3000丢失", ["增值税", "发票", "丢失"]),
        ("seg --lexicon tax", "个税怎么退", ["个税", "怎么", "退"]),
        ("seg --lexicon tax", "这个税率", ["这个", "税率"]),
        ("seg | stop", "我没有收到发票", ["没有", "收到", "发票"]),
        ("seg | stop", "怎么退税", ["怎么", "退税"]),
        ("seg | stop", "哪里退税", ["哪里", "退税"]),
        ("seg | stop --keep 我,的", "我的发票呢", ["我", "的", "发票"]),
        ("seg | stop --lexicon tax", "你好，想咨询一下发票的目的", ["，", "发票", "目的"]),
        (
            "seg | desym",
            "退-500元，2024-01-05用C++涨1.5%！",
            ["退", "-500", "元", "2024-01-05", "用", "C++", "涨", "1.5%"],
        ),
        ("seg | lower | desym", "连Wi-Fi - 5次", ["连", "wi-fi", "5", "次"]),
        ("seg | norm", "发\u200b票", ["发", "票"]),
    ],
)
def test_tokens(recipe, text, expected):
    assert tokens(recipe, text) == expected


@pytest.mark.parametrize(
    ("recipe", "text", "expected"),
    [
        ("stop --lexicon tax", "你好，想咨询一下发票的目的", "，发票目的"),
        ("stop", "个人所得税的 计算 方法", "个人所得税 计算 方法"),
        ("stop", "PDF的OFD", "PDF OFD"),
        ("desym", "《跨区域涉税事项报告表》、说明·附件", "跨区域涉税事项报告表 说明 附件"),
        ("desym", "1.5%，-500元；C++、C#和2024-01-05！", "1.5% -500元 C++ C#和2024-01-05"),
        ("desym", "1万-2万 .5%", "1万 2万 .5%"),
        ("desym", "1,2或1,000", "1 2或1,000"),
        ("desym", "二〇二四年，刘䶮，𠮷野家", "二〇二四年 刘䶮 𠮷野家"),
        ("desym", "don't stop... नमस्ते!", "don't stop नमस्ते"),
        ("desym --keep '?？'", "真的？好！", "真的？好"),
        ("desym --keep '|-'", "甲|乙-丙。", "甲|乙-丙"),
        ("norm", "２０２４年１３％", "2024年13%"),
        ("norm", "①1月10²", "①1月10²"),
        ("norm", "发\u200b票⼯资⻓", "发票工资长"),
        ("norm", " a\u3000\t b\n👨‍👩‍👧", "a b 👨‍👩‍👧"),
        ("norm --simplify", "增值稅專用發票", "增值税专用发票"),
        ("lower", "UKey É税", "ukey é税"),
    ],
)
def test_text(recipe, text, expected):
    record = Recipe(recipe)(text)
    assert record["text"] == expected
    assert "tokens" not in record
    assert record.get("_raw") == (text if expected != text else None)


@pytest.mark.parametrize("engine", ["rjieba", "jieba"])
def test_tax_terms_stay_whole_and_protected(engine):
    terms = find_lexicon("tax").terms
    assert len(terms) >= 300
    sentences = [f"请问{term}怎么办" for term in terms]
    cut = Recipe(f"seg --lexicon tax --engine {engine}")(sentences)
    assert [term for term, row in zip(terms, cut, strict=True) if term not in row["tokens"]] == []
    for recipe in "seg | stop --lexicon tax", "stop --lexicon tax":
        left = ["".join(row.get("tokens", row["text"])) for row in Recipe(recipe)(sentences)]
        assert [term for term, text in zip(terms, left, strict=True) if term.replace(" ", "") not in text] == []


def test_built_in_lexicons_keep_negations_and_question_words():
    kept = {"不", "没", "没有", "未", "无", "不是", "怎么", "如何", "哪里", "什么", "多少", "为什么"}
    assert kept.isdisjoint(find_lexicon("tax").stop)
    assert set(find_lexicon("general").stop) < set(find_lexicon("tax").stop)


def test_user_words():
    Path("mine.txt").write_text("Apple Pay\n财税〔2019〕13号\napp\niPhone 15\n", encoding="utf-8")
    recipe = "seg --lexicon mine.txt"
    assert tokens(recipe, "按财税〔2019〕13号用apple pay") == ["按", "财税〔2019〕13号", "用", "apple pay"]
    assert tokens(recipe, "happy退税") == ["happy", "退税"]
    assert tokens(recipe, "APP退税买iPhone 15") == ["APP", "退税", "买", "iPhone 15"]
    assert "财税〔2019〕13号" in tokens(f"{recipe} | desym", "按财税〔2019〕13号。")


@pytest.mark.parametrize(
    "content",
    [
        "数电票\n乐企平台\n",
        "数电票\t9999\r\n\r\n乐企平台\t3\r\n",
        "数电票 10 n\n乐企平台 nz",
        "词语,词频\n数电票,5\n乐企平台,7\n",
        "数电票，乐企平台",
        "数电票、乐企平台",
        "数电票 3 NN\n乐企平台",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_lexicon_files_as_people_save_them(content, encoding):
    Path("mine.txt").write_bytes(content.encode(encoding))
    assert find_lexicon("mine.txt").words == ("乐企平台", "数电票")


def test_terms_are_protected_from_another_list():
    Path("public.txt").write_text("一般\n#\nThe\nthank you\n", encoding="utf-8")
    stop = "stop --lexicon tax --lexicon public.txt"
    assert "".join(tokens(f"seg | {stop}", "一般纳税人一般#")) == "一般纳税人"
    assert text_after(stop, "一般纳税人") == "一般纳税人"
    assert text_after(stop, "Thank you for the theme") == "for theme"


def test_lexicons_do_not_leak_between_recipes():
    before = tokens("seg", "差额征税")
    assert tokens("seg --lexicon tax", "差额征税") == ["差额征税"] != before
    assert tokens("seg", "差额征税") == before


@pytest.mark.parametrize("options", ["", "--lexicon tax", "--engine jieba", "--mode char", "--mode space"])
@given(texts=st.lists(MESSY, max_size=4))
def test_seg_loses_no_character(options, texts):
    for text, record in zip(texts, Recipe(f"seg {options}")(texts), strict=True):
        assert "".join("".join(record["tokens"]).split()) == "".join(text.split())
        assert all(token.strip() for token in record["tokens"])


@given(texts=st.lists(MESSY, max_size=4), order=st.permutations(["seg", "stop", "desym", "norm", "lower"]))
def test_steps_one_by_one_equal_the_whole_recipe(texts, order):
    records = texts
    for step in order:
        records = Recipe(step)(records)
    assert records == Recipe(" | ".join(order))(texts)


def test_a_pipe_equals_run(questions):
    recipe = "norm | lower | seg --lexicon tax | stop --lexicon tax | desym --keep ？"
    piped = cli(recipe, questions)
    assert piped.out == cli(["run", recipe], questions).out
    assert piped.records == Recipe(recipe)(questions)


@pytest.mark.parametrize("name", [name for name in STEPS if name != "parse"])  # which needs seg, and has its own test
def test_every_step_meets_empty_input_and_empty_text(name):
    assert cli(name, "") == (0, "", "")
    records = cli(name, [{"text": "", "id": 1}, {"text": "𠮷", "id": 2}]).records
    assert [record["id"] for record in records] == [1, 2]


def test_one_spelling():
    assert str(Recipe("zhtk seg  --engine=rjieba --mode char|desym --keep -")) == "seg --mode char | desym --keep=-"
    assert str(Recipe(str(Recipe("stop --keep '你 好'")))) == str(Recipe("stop --lexicon general --keep '你 好'"))


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("seg | desym | seg", r"Use: seg \| desym"),
        ("sge", "Did you mean 'seg'"),
        ("seg |", "missing"),
        ("seg --mode fast", "accurate"),
        ("stop --lexicon nowhere.txt", "neither a file"),
        ("desym --keep '?", "quote"),
        ("seg; rm x", "unknown step"),
    ],
)
def test_recipes_that_cannot_work(recipe, message):
    with pytest.raises(UsageError, match=message):
        Recipe(recipe)
