"""What people call the columns of texts, titles, labels and levels."""

import re
from collections import defaultdict
from collections.abc import Sequence

from zhtk.io.batch import Columns, Names, ReadOptions

# Names in an earlier group win. Two from one group are ambiguous.
_NAMES = {
    "text": (
        "text",
        "sentence query review content text_a question comment utterance message body tweet ques doc_token "
        "文本 问题 内容 句子 评论 正文 問題 內容 評論",
        "title headline description details detail 标题 描述 详情 標題 詳情",
    ),
    "label": (
        "label",
        "labels category class intent sentiment target 标签 类别 分类 意图 標籤 類別 分類",
        "topic tag type 类型 情感 類型",
    ),
}
_GROUPS = {role: [set(group.split()) for group in groups] for role, groups in _NAMES.items()}
TEXT_NAMES = set().union(*_GROUPS["text"])
# Parts of longer names, such as 来电内容 or review_text.
_HINTS = {
    "text": ("text", "content", "question", "文本", "内容", "问题", "描述", "标题", "详情", "正文", "內容", "詳情"),
    "label": ("label", "category", "class", "标签", "类别", "分类", "类型", "类目", "類別", "分類"),
}
# Names of columns that may hold sentences, but not those to be classified.
_REPLY = re.compile(
    r"答[复覆案]|回[复覆答访]|[处處办辦]理|办结|解决|解答|话术|repl(?:y|ies)|answer|respon[sd]|resolution|solution"
)
_SIDE_NOTE = re.compile(
    r"地[址点點]|位置|备注|備註|名称|名稱|姓名|单位|部门|机构|来源|关键[词字]|链接|邮箱|address|remark|keyword|name$|^notes?$"
)
# Longer names that say whose words the column holds, or that it holds the very thing that was sent.
_MESSAGE = re.compile(
    r"来电|來電|诉求|訴求|投[诉訴]|咨询|諮詢|留言|反映|举报|提问|评[论价]|評[論價]|短信|消息|正文|原始|原文"
    r"|(?:工[单單]|问题|問題|事[件项]|用户|客户|市民)(?:[内內]容|描述|[详詳]情|文本|问题)"
    r"|review|comment|message|complaint|question|query|tweet|customer|user|ticket|issue|raw|full|clean"
)
_TITLE = re.compile(r".{0,8}(?:标题|主题|標題|主題|主旨)|(?:(?!job)[a-z]+_?)?(?:title|subject|headline)")
_LEVEL = re.compile(r"第?([一二三四五1-5])[级級层層]|(?:level|lvl?|tier|(?<![a-z])l|(?<=category)l)_?([1-5])(?!\d)")
_BARE_NUMBER = re.compile(r"([一二三四五1-5])$")
_LEVELS_BY_WORD = (("大类", "中类", "小类", "细类"), ("大类", "子类"), ("父类", "子类"), ("category", "subcategory"))


def plain(name: str) -> str:
    return "".join(name.split()).strip("\ufeff\u200b").lower()


def role_of(name: str, options: ReadOptions) -> str | None:
    """`text` or `label`, if a cell is a usual name for it, or one that the user gave."""
    name, remembered = plain(name[:100]), options.remembered or Columns()
    given = {"text": options.text_field + remembered.text, "label": options.label_field + remembered.label}
    for role, fields in given.items():
        if any(not field.isdigit() and plain(field) == name for field in fields):
            return role
    if _numbered(name, _LEVEL):
        return "label"
    return next((role for role, groups in _GROUPS.items() if any(name in group for group in groups)), None)


def hints_at(role: str, name: str) -> bool:
    name = plain(name)
    return name.endswith(_HINTS[role]) and not name.startswith("pred") and len(name) <= 20


def usual_names(role: str, names: Sequence[str]) -> list[str]:
    """Those that fit the role best. Several are ambiguous."""
    for group in _GROUPS[role]:
        if found := [name for name in names if plain(name) in group]:
            return [role] if role in found else found
    return [name for name in names if hints_at(role, name)]


def names_label(name: str) -> bool:
    return role_of(name, ReadOptions()) == "label" or hints_at("label", name)


def is_reply(name: str) -> bool:
    """Tell whether the name is one for what the office answered or did, as 答复内容 is."""
    return bool(_REPLY.search(plain(name))) and not plain(name).startswith(("待", "需"))


def is_side_note(name: str) -> bool:
    """Tell whether the name is one for an address, a remark or the like."""
    return bool(_SIDE_NOTE.search(plain(name)))


def is_vague(name: str) -> bool:
    """Tell whether the name only ends as a text's does, as 典型问题 and 反馈内容 do, and could mean another column."""
    return plain(name) not in TEXT_NAMES and not _MESSAGE.search(plain(name))


def is_title(name: str) -> bool:
    return bool(_TITLE.fullmatch(plain(name)))


def level_names(names: Sequence[str]) -> Names:
    """From the top level down, as 一级分类 and 二级分类, or 大类 and 小类. Empty unless there are several."""
    by_plain = {plain(name).replace("sub_", "sub").replace("sub-", "sub"): name for name in names}
    for words in _LEVELS_BY_WORD:
        for stem in (name.removesuffix(words[0]) for name in by_plain if name.endswith(words[0])):
            if len(found := [by_plain[stem + word] for word in words if stem + word in by_plain]) > 1:
                return tuple(found)
    return _series(names, _LEVEL)


def numbered_names(names: Sequence[str]) -> Names:
    """As 标签1 and 标签2, which may be levels or several labels."""
    return _series(names, _BARE_NUMBER)


def _series(names: Sequence[str], pattern: re.Pattern[str]) -> Names:
    by_stem: dict[str, dict[int, str]] = defaultdict(dict)
    for name in names:
        if found := _numbered(plain(name), pattern):
            by_stem[found[0]][found[1]] = name
    whole = [found for found in by_stem.values() if len(found) > 1 and sorted(found) == [*range(1, len(found) + 1)]]
    return tuple(name for _, name in sorted(whole[0].items())) if len(whole) == 1 else ()


def _numbered(name: str, pattern: re.Pattern[str]) -> tuple[str, int] | None:
    """The rest of a label's name, and its number."""
    if not (found := pattern.search(name)):
        return None
    stem, digit = pattern.sub("", name, 1).strip("_-()（）").removesuffix("名称"), found[found.lastindex or 0]
    is_label = hints_at("label", stem) or any(stem in group for group in _GROUPS["label"])
    if not is_label and (stem or pattern is _BARE_NUMBER or not name.startswith("level")):
        return None
    return stem, int(digit) if digit.isdecimal() else "一二三四五".index(digit) + 1
