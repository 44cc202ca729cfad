"""Measures how the default models cope with texts as people type them.

A model is trained on the first 2,000 rows of each of five data sets, less the catch-all class and a quarter of the
others. Its threshold is the score that 95% of the plain test rows reach. Each cell is the accuracy, and then the share
of the rows that pass the threshold, as a mean over the data sets.

    python benchmarks/messy_text.py linear fasttext
    python benchmarks/messy_text.py --dev linear   # for choosing settings: no test file or test wording is used
"""

import argparse
import random
from collections.abc import Callable
from functools import cache

import numpy as np
import opencc
from harness import data, header, records, row
from pypinyin import lazy_pinyin

import zhtk

# Each data set, and its catch-all class.
CATCH_ALL = {"tax": None, "smp2017": "chat", "kuake_qic": "其他", "cic": None, "nlpcc_car": "OTHERS"}
TRAINING_ROWS = 2000
HOMOPHONE_SHARE = 0.2  # of the Han characters of a text

# These are model-written. The first two lists were written before zhtk's list of polite words, and were not used to
# change it. Write new ones before tuning on them.
OPENINGS = """
喂，你好，听得到吗， | 老师您好，想跟您打听个事， | 哈喽哈喽，在不在呀 | 不好意思打扰一下哈， | 早上好，麻烦帮我看一下，
亲，在吗？ | 客服小姐姐下午好， | 你好呀我想咨询个问题 | 劳驾问一声， | 嗯那个，是这样的， | 尊敬的领导：您好！
有人在线吗？请教一下， | hi，想了解下 | 师傅，跟你问个事儿啊， | 抱歉这么晚还来打搅， | 各位大神好，小白求助，
您好您好，耽误您两分钟， | 新年好！冒昧问一句， | 同志你好，我有个疑问： | 哎你好，麻烦问下
"""
CLOSINGS = """
，谢谢啦 | ，麻烦您了，非常感谢！ | ，辛苦辛苦 | 。多谢多谢，再见 | ，拜托了🙏 | ，先谢过了 | 。盼复，祝工作顺利！
，感激不尽 | ，thx | ，好的就这些，谢谢你啊 | ，有劳了 | ，在线等，挺急的，谢了 | 。给您添麻烦了
，看到请回复一下，感恩
，望解答，不胜感谢 | 谢谢老师 | ，那就这样，拜拜 | ，费心了哈 | 。祝您生活愉快 | ，万分感谢您的耐心解答
"""
DEV_OPENINGS = """
您好，请问一下， | 你好，我想问问 | 在吗在吗， | 晚上好啊，想请教您一个问题， | 打扰了，帮忙看看， | 嗨，有空吗？
老板你好， | 喂喂，能听见吗？我问一下啊 | 大家好，新人第一次提问， | 对不起，占用您一点时间， | hello，请问下
美女，问你个事， | 工作人员您好，本人想咨询如下问题： | 呃，就是那个，我想知道 | 亲亲中午好呀~ | 请问有人吗，求帮忙，
"""
DEV_CLOSINGS = """
，谢谢 | ，太感谢了！ | ，麻烦了哈 | 。辛苦您了，谢谢 | ，拜托拜托 | ，期待您的回复 | 。谢谢大家帮忙 | ，thank you
，跪谢各位 | 。祝好！ | ，请尽快答复，多谢 | ，没别的事了，再见 | 谢谢亲 | ，劳烦告知，十分感激 | ，打扰您了，不好意思
，3Q啦😊
"""

Change = Callable[[str, random.Random], str]


def cases(block: str) -> list[str]:
    return [case for line in block.strip().split("\n") for case in line.split(" | ")]


@cache
def split(name: str, is_dev: bool, scored_rows: int) -> tuple[list[dict], list[dict]]:
    """Return the training rows and the rows to score, of the classes that are kept."""
    train = records(data(name))
    if is_dev:
        dev_size = min(len(train) // 4, 2000)
        train, scored = train[:-dev_size], train[-dev_size:]
    else:
        scored = records(data(name, "test"))
    train = train[:TRAINING_ROWS]
    labels = sorted({record["label"] for record in train} - {CATCH_ALL[name]})
    kept = set(labels) - set(labels[3::4])
    train = [record for record in train if record["label"] in kept]
    return train, [record for record in scored if record["label"] in kept][:scored_rows]


@cache
def homophones() -> dict[str, list[str]]:
    """Return, for each of the 3,755 commonest characters, the others with the same syllable in any tone."""
    codes = [bytes([high, low]) for high in range(0xB0, 0xD8) for low in range(0xA1, 0xFF)]
    by_syllable: dict[str, list[str]] = {}
    for character in b"".join(codes[:3755]).decode("gb2312"):
        by_syllable.setdefault(lazy_pinyin(character)[0], []).append(character)
    return {one: [other for other in group if other != one] for group in by_syllable.values() for one in group}


def with_homophones(text: str, draw: random.Random) -> str:
    characters = list(text)
    for position, character in enumerate(text):
        if homophones().get(character) and draw.random() < HOMOPHONE_SHARE:
            characters[position] = draw.choice(homophones()[character])
    return "".join(characters)


def converted(configuration: str) -> Change:
    converter = opencc.OpenCC(configuration)
    return lambda text, _: converter.convert(text)


def between(openings: list[str], closings: list[str]) -> Change:
    return lambda text, draw: draw.choice(openings) + text + draw.choice(closings)


def unchanged(text: str, _: random.Random) -> str:
    return text


def changes(is_dev: bool) -> dict[str, Change]:
    """Return the name of each row of the table, and how it changes a text."""
    openings, closings = (DEV_OPENINGS, DEV_CLOSINGS) if is_dev else (OPENINGS, CLOSINGS)
    return {
        "plain": unchanged,
        "in Traditional characters": converted("s2t"),
        "in those of Taiwan": converted("s2tw"),
        "in those of Taiwan, with its own words": converted("s2twp"),
        "in those of Hong Kong": converted("s2hk"),
        "after `@客服`": between(["@客服", "@客服 "], [""]),
        "after another @name": between(["@税务局", "@小助手 ", "@王小明 ", "@li_lei ", "@快乐的小鱼 "], [""]),
        "between a greeting and thanks": between(cases(openings), cases(closings)),
        "with a fifth of the characters as homophones": with_homophones,
    }


def changed(rows: list[dict], change: Change) -> list[dict]:
    draw = random.Random(0)
    return [{"text": change(record["text"], draw), "label": record["label"]} for record in rows]


def predict(model: zhtk.Model, rows: list[dict]) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each row's prediction is right, and its score."""
    answers = model.predict(rows)
    is_right = [answer["pred"] == answer["label"] for answer in answers]
    return np.array(is_right), np.array([answer["score"] or 0 for answer in answers])


def measure(model: zhtk.Model, plain: list[dict], variants: dict[str, list[dict]]) -> dict[str, tuple[float, float]]:
    """Return each variant's accuracy, and its share that passes the threshold which 95% of the plain rows pass."""
    threshold = np.quantile(predict(model, plain)[1], 0.05, method="lower")
    results = {}
    for title, rows in variants.items():
        is_right, scores = predict(model, rows)
        results[title] = 100 * is_right.mean(), 100 * (scores >= threshold).mean()
    return results


def measure_data_set(kind: str, name: str, is_dev: bool, scored_rows: int) -> dict[str, tuple[float, float]]:
    train, scored = split(name, is_dev, scored_rows)
    variants = {title: changed(scored, change) for title, change in changes(is_dev).items()}
    results = measure(zhtk.train(train, kind), scored, variants)
    to_traditional = converted("s2tw")
    model = zhtk.train(changed(train, to_traditional), kind)
    return results | measure(model, changed(scored, to_traditional), {"Simplified, trained on Traditional": scored})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kinds", nargs="*", default=["linear", "wordvec", "semantic", "fasttext"])
    parser.add_argument("--dev", action="store_true", help="score the last training rows, and not the test files")
    parser.add_argument("--sets", nargs="+", default=list(CATCH_ALL), choices=CATCH_ALL, help="the data sets to use")
    parser.add_argument("--rows", type=int, default=2000, help="the most rows of each data set to score")
    options = parser.parse_args()
    results = {
        kind: [measure_data_set(kind, name, options.dev, options.rows) for name in options.sets]
        for kind in options.kinds
    }
    header("test texts", *(f"`{kind}`" for kind in options.kinds))
    for title in results[options.kinds[0]][0]:
        means = [np.mean([result[title] for result in results[kind]], axis=0) for kind in options.kinds]
        row(title, *(f"{accuracy:.1f}, {passed:.1f}" for accuracy, passed in means))


if __name__ == "__main__":
    main()
