import pytest
from hypothesis import given
from hypothesis import strategies as st

from zhtk.text.greetings import built_in_greetings

GREETINGS = built_in_greetings()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("您好,想请教一下,发票丢了怎么办,麻烦了,谢谢!", "发票丢了怎么办"),
        ("喂你好我想问一下发票丢了怎么办谢谢啦", "发票丢了怎么办"),  # as speech recognition writes it
        ("亲 在吗 能退吗?拜托了🙏", "能退吗?"),
        ("发票丢了,请问怎么补办", "发票丢了,怎么补办"),
        ("请问下周能到吗", "下周能到吗"),
        ("王经理您好,发票丢了", "王经理发票丢了"),
        ("hi, my order is late. thank you very much", "my order is late"),
        ("@税务局发票丢了", "发票丢了"),
        ("@高铁票退不了", "高铁票退不了"),
        ("@ 税务局在哪", "税务局在哪"),
        ("你好," + "发票丢了" * 50 + ",谢谢", "发票丢了" * 50),
    ],
)
def test_greetings_are_removed(text, message):
    assert GREETINGS.remove(text) == message


@pytest.mark.parametrize(
    "text",
    [
        *("你好", "好,谢谢!", "在吗", "", "!"),  # there is no other message
        *("咨询电话是多少", "申请问题", "不推荐,太麻烦了", "来一首《谢谢》", "你好像错了", "high tax"),
    ],
)
def test_other_texts_stay_whole(text):
    assert GREETINGS.remove(text) == text


def test_words_lose_the_same_characters_as_their_text():
    assert GREETINGS.remove_from_words("请问下票呢 谢谢", ["请问", "下票", "呢", "谢谢"]) == ["", "票", "呢", ""]
    assert GREETINGS.remove_from_words("", ["你好", "发票"]) == ["", "发票"]


@given(st.lists(st.sampled_from(["你好", "谢谢", "亲", "请问", "发票", "我", "啊", "@", "局", "hi", " ", ",", "?"])))
def test_spans_are_in_order_and_leave_the_message(pieces):
    text = "".join(pieces)
    bounds = [bound for span in GREETINGS.spans(text) for bound in span]
    assert bounds == sorted(bounds)
    assert "@" in text or GREETINGS.remove(text).count("发票") == text.count("发票")
