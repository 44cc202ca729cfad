"""A long run of one thing takes linear time. In quadratic time, each of these would take many seconds."""

import time
import unicodedata

import pytest

import zhtk
from zhtk.core.labels import spelling_key
from zhtk.core.unicode import normalize
from zhtk.text.masking.identifiers import masked
from zhtk.text.normalised import normalised

MARKS = {
    "falling classes": "a" + "\u0301" * 40_000 + "\u0316" * 40_000,
    "Tibetan, which decomposes": "\u0f73" * 50_000,
    "half-width voicing": "a" + "\uff9e\u0301" * 50_000,
}
RUNS = ["1", "1 ", "1.", "a.", "a@", "@", "一三", "a.com/", "电话87654321，", "<phone>"]


def seconds(function, text):
    function("发票 1.5%")
    start = time.process_time()
    function(text)
    return time.process_time() - start


@pytest.mark.parametrize("text", MARKS.values(), ids=MARKS)
def test_combining_marks(text):
    for function in zhtk.Recipe("norm"), zhtk.Recipe("seg | nonum | desym"), normalised, spelling_key:
        assert seconds(function, "1.5% " + text) < 2


@pytest.mark.parametrize("run", RUNS, ids=ascii)
def test_what_mask_looks_for(run):
    assert seconds(masked, run * (50_000 // len(run))) < 2


@pytest.mark.parametrize("form", ["NFC", "NFKC"])
def test_real_text_is_normalised_as_unicode_says(form):
    text = "Vie\u0302\u0323t ｶﾞ \u1112\u1161\u11ab ！！！発票 " * 50
    assert normalize(form, text) == unicodedata.normalize(form, text)
