import pickle
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import cli

import zhtk
from zhtk import Recipe, UsageError
from zhtk.text.lexicon import find_lexicon

LIBRARIES = ["Stemmer", "simplemma", "symspellpy", "editdistpy", "stopwords", "stopwordsiso"]
WORD_STEPS = ["stem", "stem --algorithm porter", "stem --algorithm iterated-lovins", "lemma", "spell", "unglue"]


@pytest.fixture
def no_extra():
    """An environment in which the libraries cannot be imported."""
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text(f"import sys; sys.modules.update(dict.fromkeys({LIBRARIES}))")
    return {"PYTHONPATH": str(Path("site").resolve())}


@pytest.mark.parametrize(
    ("recipe", "text", "expected"),
    [
        ("nonum", "涨1.5%，退-500元，付¥1,000.50", "涨，退元，付"),
        ("nonum", "２０２４年，2024-01-05 12:30开", "年， 开"),
        ("nonum", "I have 3 cats and 2", "I have cats and"),
        ("nonum", "iPhone15 5G MP3 COVID-19 v1.2 一般三星", "iPhone15 5G MP3 COVID-19 v1.2 一般三星"),
        ("nonum --placeholder '\\1'", "第3季5%-10%", "第\\1季\\1"),
        ("stem", "Running  dogs,\n'cats' 在jumping", "Run  dog,\n'cat' 在jump"),
        ("stem --algorithm porter", "generously ponies", "gener poni"),
        ("stem --algorithm lovins", "policy matrices believes sending", "polic matric belief send"),
        ("stem --algorithm iterated-lovins", "policy matrices beautiful ax", "pol matr beaut ax"),
        ("stem --language ar", "الكتاب 发票", "كتاب 发票"),
        ("lemma", "Mice were running, don't 跑", "Mouse be run, don't 跑"),
        ("lemma", "dont isnt went playing", "dont isnt go play"),
        ("lemma --language german", "Häuser", "Haus"),
        ("spell", "Recieve teh  mesage! 收到speling", "Receive the  message! 收到spelling"),
        ("spell", "favorite isn't dont btw Asus weixin", "favorite isn't dont btw Asus weixin"),
        ("unglue", "Thisisatest, 学machinelearning!", "This is a test, 学machine learning!"),
        ("unglue", "therapist iphones usefull befor Alipay", "therapist iphones usefull befor Alipay"),
        ("stop --lexicon english", "Why is it not in the box? It’s what I don't do", "Why not box? what don't"),
        ("stop --lexicon arabic", "هل هو في البيت لا", "هل البيت لا"),
    ],
)
def test_text(recipe, text, expected):
    record = Recipe(recipe)(text)
    assert record["text"] == expected
    assert "tokens" not in record


@pytest.mark.parametrize(
    ("recipe", "text", "expected"),
    [
        ("seg | nonum", "2024-01-05退-500元，涨1.5%", "退 元 ， 涨"),
        ("seg | nonum --placeholder <n>", "2024-01-05退-500元１３％", "<n> 退 <n> 元 <n>"),
        ("seg | desym | nonum --placeholder N", "退-500元，2024年", "退 N 元 N 年"),
        ("seg | lower | nonum", "COVID-19和5G有3个", "covid - 19 和 5g 有 个"),
        ("seg | stem", "他在running", "他 在 run"),
        ("seg | lemma", "dogs weren't", "dog weren ' t"),
        ("seg | spell", "couldn't recieve", "couldn ' t receive"),
        ("seg | unglue", "说helloworld。", "说 hello world 。"),
        ("seg | stop --lexicon english", "I can't and it isn't, he's who", "can ' t isn ' t , who"),
    ],
)
def test_tokens(recipe, text, expected):
    record = Recipe(recipe)(text)
    assert record["tokens"] == expected.split()
    assert record["text"] == text


@pytest.mark.parametrize("step", WORD_STEPS)
def test_what_is_not_an_english_word_stays(step):
    text = "增值税发票丢了，T恤 UKey GPS iPhones MP3s 1.5% مرحبا بكم книги"
    addresses = f"{text} https://exampel.org/runing tehcats@mailboxes.org my_vaules"
    assert Recipe(step)(addresses)["text"] == addresses
    assert Recipe(f"seg | {step}")(text)["tokens"] == Recipe("seg")(text)["tokens"]


@pytest.mark.parametrize("step", [*WORD_STEPS, "nonum", "seg | nonum"])
def test_long_runs_take_linear_time(step):
    recipe = Recipe(step)
    recipe("thisisatest mesage")
    started = time.process_time()
    recipe([unit * (60_000 // len(unit)) for unit in ("a", "thecat", "a.", "a'", "1-", "-")])
    assert time.process_time() - started < 5


def test_a_used_recipe_pickles():
    recipe = Recipe("nonum | unglue | spell | lemma | stem | stop --lexicon english")
    assert recipe("2 helloworld mesages")["text"] == "hello world messag"
    assert pickle.loads(pickle.dumps(recipe))("the runing mice")["text"] == recipe("the runing mice")["text"]


def test_chinese_loads_no_library():
    script = "import sys, zhtk; zhtk.Recipe('unglue | spell | lemma | stem | stop')('发票'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert set(loaded).isdisjoint(LIBRARIES)


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("stem --language frensh", "Did you mean 'french'"),
        ("stem --algorithm porter --language french", "only English"),
        ("lemma --language chinese", "unknown language"),
    ],
)
def test_languages_that_cannot_work(recipe, message):
    with pytest.raises(UsageError, match=message):
        Recipe(recipe)


def test_a_language_has_one_spelling():
    assert str(Recipe("stem --language EN | lemma --language de")) == "stem | lemma --language german"


@pytest.mark.parametrize("name", ["english", "arabic"])
def test_stop_lists_can_be_read_back(name):
    cli(f"lexicon show {name} -o copy.txt")
    assert find_lexicon("copy.txt").digest == find_lexicon(name).digest


def test_without_the_extra(no_extra):
    for command in "stem", "lemma", "spell", "unglue", "stop --lexicon english", "lexicon show arabic":
        failed = cli(command, [{"text": "发票"}], no_extra)
        assert failed.status == 1
        assert "pip install '.[english]'" in failed.err
    listed = cli("lexicon list", env=no_extra)
    assert listed.status == 0
    assert "arabic" in listed.out
    assert cli("nonum | stem --algorithm lovins", [{"text": "2 cats"}], no_extra).json["text"] == "cat"


def test_a_model_carries_its_stop_list(no_extra):
    rows = [{"text": "the cat", "label": "cat"}, {"text": "a dog", "label": "dog"}] * 10
    zhtk.train(rows, steps="seg | stop --lexicon english").save("pets.zhtk")
    assert cli("predict -m pets.zhtk --text 'the dog'", env=no_extra).json["pred"] == "dog"
