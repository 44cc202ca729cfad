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
        {"标题": " 补开发票 ", "_columns": {"text": ["标题", "内容"]}},
        {"mail": {"subject": "退税"}, "_columns": {"text": ["mail.body", "mail.subject"]}},
        {"主题": "发票", "_columns": {"text": "内容", "label": ["主题", "子主题"]}},
        {"标题": None, "_columns": {"text": ["标题", "内容"]}},
        {"标题": "没有连接", "text": "只有正文"},
    ]
    assert joined_titles(records) == ["补开发票", "退税", "", "", ""]
    assert joined_titles(records[2:]) is None
