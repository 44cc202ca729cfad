import pytest

from zhtk.text.traditional import simplified


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("增值稅專用發票", "增值税专用发票"),
        ("看著螢幕裡的妳", "看着萤幕里的你"),  # Taiwan
        ("衞生署的櫃枱在甚麼地方", "卫生署的柜台在什么地方"),  # Hong Kong
        ("後天到", "后天到"),  # every character is in GB 2312
        ("乾隆的著作在哪裏", "乾隆的著作在哪里"),
        ("这个發票怎么开", "这个发票怎么开"),
        ("發票\ud800😀", "发票\ud800😀"),
    ],
)
def test_traditional_text_becomes_simplified(text, expected):
    assert simplified(text) == expected
    assert simplified(expected) == expected


@pytest.mark.parametrize("text", ["乾隆的著作", "乾照光电怎么样", "鲁迅著😀", "王乾和李喆著", "瞭望塔", "résumé", ""])
def test_simplified_text_stays_as_it_is(text):
    assert simplified(text) == text
