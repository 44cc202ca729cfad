"""Dictionaries whose annotations are joined to the words, or abbreviated."""

import pytest

from zhtk.text.lexicon import parse_lexicon


@pytest.mark.parametrize(
    "content",
    [
        "数电票/n\n残保金/nz\n",
        "数电票|30|n\n残保金|2|n\n",
        "数电票:30\n残保金:2.5\n",
        "数电票 sdp\n残保金 cbj\n",
        "数电票 ShuDianPiao\n残保金 CanBaoJin\n",
        "```text\n数电票\n残保金\n```\n",
    ],
)
def test_only_the_words_are_read(content):
    assert set(parse_lexicon("mine", content).words) == {"数电票", "残保金"}


def test_such_terms_stay_whole_in_a_plain_list():
    terms = ["千克/m", "小米 tv", "发票", "个税", "社保"]
    assert set(parse_lexicon("mine", "\n".join(terms)).words) == set(terms)
