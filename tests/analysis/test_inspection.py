"""Tags, keywords, similar rows and near-duplicates."""

import random
from pathlib import Path

import pytest
from helpers import cli

import zhtk

TEXT = "李明在北京的税务局领了3张发票，发票丢了"


def test_tags_stay_beside_their_tokens():
    tagged = zhtk.Recipe("seg --pos")(TEXT)
    tag_of = dict(zip(tagged["tokens"], tagged["pos"], strict=True))
    assert [tag_of[word] for word in ("李明", "北京", "的", "3", "，")] == ["nr", "ns", "uj", "m", "x"]
    cleaned = cli("seg --pos | stop | desym", [{"text": TEXT, "pos": 7}]).json
    assert cleaned == cli(["run", "seg --pos | stop | desym"], [{"text": TEXT, "pos": 7}]).json
    assert cleaned["pos"] == list(map(tag_of.get, cleaned["tokens"])) and cleaned["pos_orig"] == 7


def test_stop_by_tag():
    assert zhtk.Recipe("seg | stop --keep-pos n")(TEXT)["tokens"] == ["李明", "北京", "税务局", "发票", "发票"]
    assert zhtk.Recipe("stop --pos u,x,nr")("李明的发票，在OK")["text"] == "发票在OK"
    with pytest.raises(zhtk.UsageError, match="tags"):
        zhtk.Recipe("stop --pos noun")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", ["tfidf", "textrank"])
def test_keywords_are_jiebas(questions, method):
    import jieba.analyse

    theirs = jieba.analyse.extract_tags if method == "tfidf" else jieba.analyse.textrank
    found = cli(f"keywords --method {method} --top 3", questions[:100]).records
    assert sum(row["keywords"] == theirs(row["text"], 3) for row in found) > (90 if method == "tfidf" else 70)


@pytest.mark.parametrize("pipe", ["similar", "seg | stop | similar", "seg | vectorize | similar"])
def test_similar_rows_come_nearest_first(questions, pipe):
    found = cli(f"{pipe} --text 发票丢了怎么办 --top 3", questions).records
    assert [row["label"] for row in found[:2]] == ["发票丢失"] * 2
    assert 1 >= found[0]["similarity"] >= found[1]["similarity"] >= found[2]["similarity"] > 0


def test_similar_by_meaning_and_by_own_vectors():
    Path("a.vec").write_text("4 3\n退钱 1 0 0\n退款 1 0.1 0\n发票 0 1 0\n社保 0 0 1\n", encoding="utf-8")
    rows = [{"text": text} for text in ("发票", "退款", "社保")]
    assert cli("similar --vectors a.vec --text 退钱", rows).records[0]["text"] == "退款"
    own = [{"text": text, "vector": vector} for text, vector in zip("abc", ([1, 0], [0, 1], [1, 0.1]), strict=True)]
    assert [row["text"] for row in cli("similar --text a", own).records] == ["a", "c"]
    assert "--by ngrams" in cli("similar --text z", own).err


def test_near_duplicates():
    draw = random.Random(0)
    texts = ["".join(chr(0x4E00 + draw.randrange(3000)) for _ in range(draw.randrange(12, 30))) for _ in range(2000)]
    edits = [text[:5] + draw.choice(["", "新", "新" + text[5]]) + text[6:] for text in texts[:300]]
    others = ["可以退", "不可以退", "", "", "！！", "？？"]
    rows = [{"text": text, "label": "a"} for text in texts + edits + others] + [{"text": edits[0], "label": "b"}]
    result = cli("dedup --near", rows)
    assert [row["text"] for row in result.records] == [*texts, *others, edits[0]]
    assert "1 text with conflicting labels" in result.err


def test_rows_of_vectors_alone_are_described():
    rows = [{"vector": [at % 2, 1 - at % 2 + at / 100], "label": at % 2} for at in range(20)]
    assert cli("stats", rows).json["rows"] == 20
    assert len({row["cluster"] for row in cli("cluster -k 2", rows).records}) == 2
