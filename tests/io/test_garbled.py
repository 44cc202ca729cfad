"""Text whose Chinese was destroyed before it reached zhtk."""

import pytest
from helpers import cli


@pytest.mark.parametrize("lost", ["?", "\ufffd"])
def test_text_that_lost_its_chinese_is_refused(questions, lost):
    rows = [row | {"text": "".join(c if c.isascii() else lost for c in row["text"])} for row in questions]
    result = cli("train", rows)
    assert (result.status, "encoding" in result.err) == (1, True)
    assert cli("seg", [{"text": "真的吗??"}] * 5).status == 0
