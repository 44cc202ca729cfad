"""Which rows `dedup` counts as the same."""

from helpers import cli


def test_dedup_keeps_what_differs_in_meaning():
    texts = ["收入>800", "收入<800", "收入800", "3,4楼", "34楼", "3 4楼", "2~7天", "27天", "10²", "102", "a!=b", "a=b"]
    rows = [{"text": text} for text in texts]
    copies = [{"text": text} for text in ("收入 ＞ 800！", "2 ~ 7天~", "3，4楼", "A=B")]
    assert cli("dedup --normalised", rows + copies).records == rows
    assert cli("stats", rows + copies).json["duplicates"] == len(copies)
