"""Rasa's files and whole projects."""

import json
import shutil
from pathlib import Path

import pytest

import zhtk
from zhtk.io.batch import Needs, ReadOptions
from zhtk.io.reader import Reader
from zhtk.runtime.notes import note_handler

EXAMPLES = [("查一下北京的天气", "weather"), ("#下雨了吗", "weather"), ("订两张票", "book")]
YAML = """\
version: "3.1"
nlu:  # reviewed in May
- synonym: 北京
  examples: |
    - 帝都
- intent: weather
  examples: |
    # from the chat logs
    - 查一下[北京]{"entity": "city", "role": "here"}的天气
    # - 先不用这条
    - #下雨了吗
- regex: zip
  examples: |
    - \\d{6}
- intent: book
  examples:
  - text: |
      订[两张](count:2)票
    metadata:
      source: app
"""
MARKDOWN = """\
<!-- ## intent:old
- 不要这条 -->
## intent:weather
- 查一下[北京](city)的天气 <!-- with an entity -->
* #下雨了吗

## synonym:北京
- 帝都

## lookup:city
data/cities.txt

## intent: book
+ 订[两张](count:2)票
"""
OTHER_FILES = {
    "config.yml": "language: zh\npipeline:\n- name: JiebaTokenizer\n",
    "domain.yml": "intents:\n- weather\nslots:\n  a: &text\n    type: text\n  b: *text\n",
    "endpoints.yml": "# nothing yet\n",
    "actions/actions.py": "import os\n",
    "tests/test_nlu.yml": "nlu:\n- intent: book\n  examples: |\n    - 测试用的句子\n",
    "data/stories.yml": "stories:\n- story: one\n  steps:\n  - intent: weather\n",
    "data/stories.md": "## happy path\n* weather\n  - utter_weather\n",
    "data/rules.yml": "rules:\n- rule: one\n  steps:\n  - intent: book\n",
    "data/lookups/cities.yml": "nlu:\n- lookup: city\n  examples: |\n    - 上海\n",
    "data/cities.txt": "上海\n",
}


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content, encoding="utf-8")


def read(*paths, **options):
    notes = []
    with note_handler(notes.append):
        rows = [row for batch in Reader(paths, ReadOptions(**options)) for row in batch.records]
    return [(row["text"], row.get("label")) for row in rows], "\n".join(notes)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(("name", "content"), [("a.yml", YAML), ("a", YAML), ("a.md", MARKDOWN), ("a", MARKDOWN)])
def test_only_the_examples_of_intents_are_rows(name, content, line_end):
    Path(name).write_bytes(content.replace("\n", line_end).encode())
    assert read(name)[0] == EXAMPLES


def test_a_line_without_a_dash_is_skipped_aloud():
    write({"a.yml": YAML.replace("# from the chat logs", "以下来自日志")})
    rows, notes = read("a.yml")
    assert rows == EXAMPLES and "以下来自日志" in notes


JSON = json.dumps({"rasa_nlu_data": {"common_examples": [{"text": text, "intent": name} for text, name in EXAMPLES]}})


@pytest.mark.parametrize(("name", "content"), [("nlu.yml", YAML), ("nlu/all.md", MARKDOWN), ("nlu.json", JSON)])
def test_a_project_gives_the_examples_in_its_data_folder(name, content):
    write({f"bot/{path}": text for path, text in (OTHER_FILES | {f"data/{name}": content}).items()})
    shutil.make_archive("bot", "zip", ".", "bot")
    for path in "bot", "bot/data", "bot.zip":
        rows, notes = read(path)
        assert rows == EXAMPLES
        assert "stories.yml" in notes


def test_a_pattern_may_match_files_without_examples():
    write(OTHER_FILES | {"data/nlu.yml": YAML})
    rows, notes = read("config.yml", "data/nlu.yml", "data/rules.yml", "data/stories.md", "data/lookups/cities.yml")
    assert rows == EXAMPLES
    assert notes.count("no examples of intents") == 4


def test_a_split_keeps_its_test_part_apart():
    test_data = OTHER_FILES["tests/test_nlu.yml"]
    write({"a/training_data.yml": YAML, "a/test_data.yml": test_data, "a/train_stories.yml": "stories: []\n"})
    assert read("a", needs=Needs(test_split_only=True))[0] == [("测试用的句子", "book")]
    assert [row["_part"] for row in zhtk.read("a")] == ["test", "train", "train", "train"]


def test_broken_yaml_in_a_project_is_an_error():
    write({"data/nlu.yml": YAML + "- intent: [\n", "data/more.yml": YAML})
    with pytest.raises(zhtk.DataError, match=r"nlu\.yml: not valid YAML"):
        read("data")


def test_other_markdown_is_plain_lines():
    write({"a.md": "## 常见问题\n- 发票丢了\n"})
    assert read("a.md")[0] == [("## 常见问题", None), ("- 发票丢了", None)]
