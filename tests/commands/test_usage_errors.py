"""What a wrong command line is told."""

import pytest
from helpers import cli


@pytest.mark.parametrize(
    "words", ["train --model nb --model svm", "seg --mode char --mode full", "train --set C=1 --set C=2"]
)
def test_an_option_given_twice(words):
    assert cli(words).status == 2


@pytest.mark.parametrize(
    ("words", "hint", "wrong_hint"),
    [("predict -m {} 发票丢了", "--text", "Did"), ("tune", "--tune", "unglue"), ("seg --hmm", "--mode", "Did")],
)
def test_hints_point_the_right_way(words, hint, wrong_hint, model_file):
    message = cli(words.format(model_file)).err
    assert (hint in message, wrong_hint in message) == (True, False)


def test_a_message_names_the_whole_command():
    assert cli("lexicon show no-such-lexicon").err.startswith("zhtk lexicon show: ")
