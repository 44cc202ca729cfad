"""Finding the text and the label among a file's fields."""

from collections.abc import Collection, Sequence

from zhtk.errors import DataError, listing
from zhtk.io.batch import ReadOptions

# Names in an earlier group win. Two from one group are ambiguous.
_NAMES = {
    "text": (
        "text",
        "sentence query review content text_a question comment utterance message body tweet "
        "文本 问题 内容 句子 评论 正文 問題 內容 評論",
        "title headline description 标题 描述 標題",
    ),
    "label": (
        "label",
        "labels category class intent sentiment target 标签 类别 分类 意图 標籤 類別 分類",
        "topic tag type 类型 情感 類型",
    ),
}
# Parts of longer names, such as 来电内容 or review_text.
_HINTS = {
    "text": ("text", "content", "question", "文本", "内容", "问题", "描述", "标题", "內容"),
    "label": ("label", "category", "class", "标签", "类别", "分类", "类型", "類別"),
}
_GROUPS = {role: [set(group.split()) for group in groups] for role, groups in _NAMES.items()}
_OWNED = {"_raw", "_steps", "tokens", "pred", "score", "top", "reason", "vector", "heads"}


def _plain(name: str) -> str:
    return "".join(name.split()).strip("\ufeff\u200b").lower()


def role_of(name: str, options: ReadOptions) -> str | None:
    """`text` or `label`, if a cell is a usual name for it, or the one that the user gave."""
    plain = _plain(name[:100])
    for role, *given in zip(_NAMES, (options.text_field, options.label_field), options.remembered, strict=True):
        if any(field and not field.isdigit() and _plain(field) == plain for field in given):
            return role
    return next((role for role, groups in _GROUPS.items() if any(plain in group for group in groups)), None)


def hints_at(role: str, name: str) -> bool:
    name = _plain(name)
    return name.endswith(_HINTS[role]) and not name.startswith("pred") and len(name) <= 20


def choose_fields(
    names: Sequence[str], options: ReadOptions, source: str, fixed: bool, guessed: dict[str, str] | None = None
) -> dict[str, str]:
    """The renaming that gives `text` and `label`. `fixed` means that later rows bring no other fields."""
    if options.keeps_names:
        return {}
    chosen: dict[str, str] = {}
    guessed = {role: name for role, name in (guessed or {}).items() if not role_of(name, options)}
    wanted = {"text": options.text_field, "label": options.label_field}
    for role, given in wanted.items():
        if given:
            chosen[role] = _named(given, names, source, role, must_exist=fixed or role == "text" or role in names)
    for role, remembered in zip(wanted, options.remembered, strict=True):
        free = [name for name in names if name not in chosen.values() and name not in _OWNED]
        found = [] if role in chosen else _candidates(role, free, remembered)
        if not found and role not in chosen and guessed.get(role) in free:
            found = [guessed[role]]
        needed = options.needs_text if role == "text" else options.needs_labels
        if len(found) == 1:
            chosen[role] = found[0]
        elif found and needed:
            raise DataError(f"{source}: the {role} could be {listing(found)}. Choose with --{role}-field")
    if options.needs_text and names and "text" not in chosen and "tokens" not in names and "vector" not in names:
        raise DataError(f"{source}: cannot tell which field is the text: {listing(names)}. Give --text-field")
    if chosen.get("text", 0) == chosen.get("label"):
        raise DataError(f"{source}: '{chosen['text']}' cannot be both the text and the label")
    renamed = {name: role for role, name in chosen.items() if name != role}
    for role in list(renamed.values()):
        if role in names and role not in renamed:
            renamed[role] = spare_name(role, names)
    if "text" in renamed and "_steps" in names:  # these describe the other text
        renamed |= {name: spare_name(name, names) for name in ("_raw", "tokens", "vector", "_steps") if name in names}
    return renamed


def _named(given: str, names: Sequence[str], source: str, role: str, must_exist: bool) -> str:
    if given in names:
        return given
    for name in names:
        if _plain(name) == _plain(given):
            return name
    if given.isdecimal() and 1 <= int(given) <= len(names):
        return names[int(given) - 1]
    if "_steps" in names and role in names:  # an earlier command in the pipe has renamed it
        return role
    if must_exist and names:
        raise DataError(f"{source}: --{role}-field '{given}' is not among the fields: {listing(names)}")
    return given


def _candidates(role: str, names: list[str], remembered: str | None) -> list[str]:
    for group in [{_plain(remembered)} if remembered else set(), *_GROUPS[role]]:
        if found := [name for name in names if _plain(name) in group]:
            return [role] if role in found else found
    return [name for name in names if hints_at(role, name)]


def spare_name(name: str, taken: Collection[str]) -> str:
    """Where a user's field goes when zhtk needs its name."""
    name += "_orig"
    return spare_name(name, taken) if name in taken else name
