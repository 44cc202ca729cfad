import pytest

import zhtk
from zhtk.io.columns.joining import joined_titles


@pytest.mark.parametrize("mark", ["", "-", "/", "——"])
def test_a_dash_for_the_lower_level_is_no_level(mark):
    with open("levels.csv", "w", encoding="utf-8") as file:
        file.write(f"内容,大类,小类\n发票丢了怎么办,发票,丢失\n今天天气怎么样,其他,{mark}\n")
    assert [row["label"] for row in zhtk.read("levels.csv")] == ["发票##丢失", "其他"]


def test_a_title_counts_only_if_it_was_joined_into_the_text():
    records = [
        {"标题": " 补开发票 ", "text": "补开发票 上个月的找不到了"},
        {"subject": "退税", "text": "已经 分好", "_raw": "还没有到账 退税"},
        {"主题": "发票", "text": "发票丢了"},
        {"标题": None, "text": "没有标题"},
        {"text": "只有正文"},
    ]
    assert joined_titles(records) == ["补开发票", "退税", "", "", ""]
    assert joined_titles(records[2:]) is None
