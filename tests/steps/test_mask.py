import random
import zipfile

import pytest
from helpers import cli

import zhtk
from zhtk.text.masking.identifiers import masked

HIDDEN = {
    "PHONE": [
        "13812345678",
        "138-1234-5678",
        "+86 138 1234 5678",
        "１３８１２３４５６７８",
        "159.8765.4321",
        "1598 765 4321",
        "159  8765  4321",
        "159\u200b8765\u200b4321",
        "015987654321",
        "159 87 65 43 21",
        "15987654321.0",
        "幺五九八七六五四三二幺",
        "159八七六五4321",
        "010-62345678",
        "(0571)8765 4321",
        "+86 571 8765 4321",
        "+852 6123 9876",
        "0933-876-543",
        "+886 2 2876 5432",
        "+44 20 7946 0958",
    ],
    "ID": [
        "11010519491231002X",
        "110105 19491231 002x",
        "110105-19491231-002X",
        "1101 0519 4912 3100 2X",
        "K123456(A)",
    ],
    "CARD": ["6222021234567890123", "4111 1111 1111 1111", "621700 9876543210987"],
    "EMAIL": ["li.lei+tax@example.org", "lilei＠163。com", "李雷@example.org"],
    "USER": ["wxid_lilei"],
    "PLATE": ["京A12345", "粤b·d12345", "新A54321"],
}


@pytest.mark.parametrize(("kind", "text"), [(kind, text) for kind, texts in HIDDEN.items() for text in texts])
def test_identifiers_become_placeholders(kind, text):
    assert zhtk.Recipe("mask")(f"请看{text}，2024年的")["text"] == f"请看<{kind}>，2024年的"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("找15987654321万经理", "找<PHONE>万经理"),
        ("金额不对请打15987654321", "金额不对请打<PHONE>"),
        ("订单有误打0571-87654321", "订单有误打<PHONE>"),
        ("幺五九八七六五四三二幺一直占线", "<PHONE>一直占线"),
        ("电话87654321、87654322", "电话<PHONE>、<PHONE>"),
        ("护照G87654321丢了", "护照<ID>丢了"),
        ("微信号：li_lei，QQ 87654321", "微信号：<USER>，QQ <USER>"),
        ("车牌新R9000P", "车牌<PLATE>"),
        ("回复@税务小助手:好的//@爱吃鱼的猫:转发", "回复@:好的//@:转发"),
        ("@爱吃鱼的猫\u2005发票丢了", "@\u2005发票丢了"),
        ("@lilei发票丢了", "@发票丢了"),
        ("@客服，发票丢了", "@，发票丢了"),
        ("@王小明 发票丢了", "@ 发票丢了"),
        ("见https://example.org/a?id=13812345678。", "见https://example.org/<URL>。"),
        ("见t.cn/Ab3领奖，bit.ly/x?name=李雷&b=1", "见t.cn/<URL>领奖，bit.ly/<URL>"),
        ("example.org:8080/lilei", "example.org:8080/<URL>"),
        ("ftp://lilei:secret@example.org/a", "ftp://<USER>@example.org/<URL>"),
        ("http://192.0.2.7/a", "http://<IP>/<URL>"),
        ("https://lilei.github.io", "https://<USER>.github.io"),
        ("http://87654321.example.org/", "http://<USER>.example.org/"),
        ('<a href="x">lilei@example.org', '<a href="x"><EMAIL>'),
    ],
)
def test_only_the_identifier_goes(text, expected):
    assert masked(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "打12366或400-810-8888",
        "金额13000000000元，¥13812345678.50，合计15987654321，15000000000元",
        "2024-01-05和20240105，2019-2023年，1998-2008 100人",
        "财税〔2019〕13号，国税发[2009]31号",
        "发票代码044031900111，号码12345678",
        "全电发票24442000000012345678",
        "税号91110108551385082Q",
        "单价@5元，新iPhone15，ASP.NET/C#，新Y7000P",
        "电话费1234567元，手机内存128 256 512",
        "0.15987654321，3.14159265358，一二三四五六七八九十",
        "www.example.org和https://12366.chinatax.gov.cn",
        "@客服我要退款",
        "@客服退款 急",
        "@税务局发票丢了怎么办：急",
        "发票抬头@公司名称错了",
    ],
)
def test_other_text_stays(text):
    assert zhtk.Recipe("mask")(text)["text"] == text


def test_masking_twice_changes_nothing():
    """`mask | train` runs the recipe again on masked rows, and refuses them if they change."""
    pieces = [text for texts in HIDDEN.values() for text in texts]
    pieces += [
        "电话",
        "卡号",
        "金额",
        "http://",
        "a.com",
        "87654321",
        "小李",
        "@li_lei",
        "@王小明",
        *"@/.- :、1a元",
    ] * 3
    draw = random.Random(0)
    for _ in range(3000):
        once = masked("".join(draw.choices(pieces, k=5)))
        assert masked(once) == once


@pytest.mark.parametrize("handle", ["@客服", "@税务局 ", "@li_lei"])
def test_a_name_in_front_does_not_cost_the_answer(handle, model_file):
    answers = zhtk.load(model_file).predict([handle + "发票丢了", handle + "发票丢了怎么办 急"])
    assert [answer["pred"] for answer in answers] == ["发票丢失"] * 2


def test_a_number_left_for_a_reply_does_not_cost_the_answer(questions):
    """The few training rows with a phone number share a class, which a placeholder would come to stand for."""
    callers = [{"text": f"{name}15987654321", "label": "回电"} for name in "赵钱孙李周吴"]
    model = zhtk.train(questions + callers)
    plain, with_number = model.predict(["发票丢了", "发票丢了 13698765432"])
    assert (with_number["pred"], with_number["score"]) == (plain["pred"], plain["score"])


def test_remove_keeps_a_placeholder_only_where_nothing_else_is_left():
    records = zhtk.Recipe("mask --remove")(["打15987654321找我", "15987654321。", "@客服发票丢了", "@物业电梯坏了"])
    assert [record["text"] for record in records] == ["打 找我", "<PHONE>。", "@ 发票丢了", "@物业电梯坏了"]
    assert "1598" not in str(records)


def test_a_links_host_decides_a_class():
    hosts = {"好": "tax.example.org", "坏": "lucky-prize.top"}
    rows = [
        {"text": f"请点击 https://{host}/p/{at}", "label": label} for label, host in hosts.items() for at in range(9)
    ]
    model = zhtk.train([row | {"text": f"{at}号{row['text']}"} for at, row in enumerate(rows)])
    answers = model.predict([f"请点击 https://{host}/new" for host in hosts.values()])
    assert [answer["pred"] for answer in answers] == list(hosts)


def test_it_must_come_before_steps_that_cut():
    assert "Use: mask | seg" in cli("seg | mask", "13812345678\n").err


def test_nothing_remains_in_models_or_reports(questions):
    rows = [row | {"text": row["text"] + "，找 lilei@example.org 13812345678"} for row in questions]
    rows.append(rows[0] | {"label": "其他"})
    cli("train -o m.zhtk", rows)
    assert b"lilei" not in zipfile.ZipFile("m.zhtk").read("weights.safetensors")
    explained = cli("explain -m m.zhtk", rows[:1]).json["explanation"]
    for report in cli("mask | stats", rows).out, cli("mask | cluster -k 3 -o out.jsonl", rows).out:
        assert "phone" in report.lower() and "1381" not in report and "lilei" not in report
    assert "1381" not in str(explained) and "lilei" not in str(explained)


@pytest.mark.parametrize(
    "address",
    ["zhang(at)qq点com", "zhang#qq点com", "zhang（at）qq点cn", "li(at)gmail。com", "li [at] qq 、 net"],
)
def test_a_disguised_address_is_masked_with_nothing_else_around_it(address):
    assert zhtk.Recipe("mask")(address)["text"] == "<EMAIL>"
