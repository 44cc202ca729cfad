"""Finding the text and the label among a file's fields."""

from collections.abc import Collection, Sequence

from zhtk.core.errors import DataError, listing
from zhtk.core.rows import Record
from zhtk.io.batch import COLUMNS_FIELD, Columns, FieldChoice, ReadOptions
from zhtk.runtime.notes import note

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
_OWNED = {COLUMNS_FIELD, "_raw", "_steps", "tokens", "pred", "score", "top", "reason", "vector", "heads"}


def _plain(name: str) -> str:
    return "".join(name.split()).strip("\ufeff\u200b").lower()


def role_of(name: str, options: ReadOptions) -> str | None:
    """`text` or `label`, if a cell is a usual name for it, or the one that the user gave."""
    plain = _plain(name[:100])
    remembered = options.remembered or Columns()
    given = {"text": (options.text_field, remembered.text), "label": (options.label_field, remembered.label)}
    for role, fields in given.items():
        if any(field and not field.isdigit() and _plain(field) == plain for field in fields):
            return role
    return next((role for role, groups in _GROUPS.items() if any(plain in group for group in groups)), None)


def hints_at(role: str, name: str) -> bool:
    name = _plain(name)
    return name.endswith(_HINTS[role]) and not name.startswith("pred") and len(name) <= 20


def choose_fields(
    names: Sequence[str],
    sample: Sequence[Record],
    options: ReadOptions,
    source: str,
    fixed: bool = False,
    guessed: dict[str, str] | None = None,
) -> FieldChoice:
    """`sample` is the first records. `fixed` means that later rows bring no other fields.

    `guessed` has the columns that look like the text and the label, for when no name says so.
    """
    if options.keeps_names:
        return FieldChoice()
    passed_on = next((Columns.from_field(row[COLUMNS_FIELD]) for row in sample if COLUMNS_FIELD in row), None)
    earlier, remembered = passed_on or Columns(), options.remembered or Columns()
    guessed = {role: name for role, name in (guessed or {}).items() if not role_of(name, options)}
    chosen = _choose_roles(names, options, earlier, source, fixed, guessed)
    if options.needs_text and names and "text" not in chosen and "tokens" not in names and "vector" not in names:
        raise DataError(f"{source}: cannot tell which field is the text: {listing(names)}. Give --text-field")
    if chosen.get("text", 0) == chosen.get("label"):
        raise DataError(f"{source}: '{chosen['text']}' cannot be both the text and the label")

    def source_name(role: str) -> str | None:
        name = getattr(earlier, role) if chosen.get(role, role) == role else chosen[role]
        return name if name and _plain(name) != role else None

    separator = options.label_sep or earlier.label_sep or remembered.label_sep
    columns = Columns(source_name("text"), source_name("label"), separator)
    if options.remembered is not None and not options.text_field and "text" in chosen:
        _note_doubtful_text(chosen["text"], names, remembered.text, earlier.text, source)
    if passed_on is not None:
        writes_columns = columns != passed_on or fixed
    else:
        writes_columns = any(columns) and (options.passes_columns_on or not is_found_again(columns, names, guessed))
    renamed = _renaming(chosen, names, earlier)
    if writes_columns and passed_on is None and COLUMNS_FIELD in names:
        renamed[COLUMNS_FIELD] = spare_name(COLUMNS_FIELD, names)
    for name in renamed.keys() & {"text", "label", COLUMNS_FIELD}:
        note(f"the field '{name}' is kept as '{renamed[name]}'")
    labels = [row.get(chosen.get("label", "label")) for row in sample]
    return FieldChoice(renamed, columns, writes_columns, options.needs_labels and _are_indicators(labels))


def is_found_again(columns: Columns, names: Sequence[str], guessed: dict[str, str] | None = None) -> bool:
    """Whether a command with no options would take these columns from among those names."""
    free = [name for name in names if name not in _OWNED]
    for role, name in ("text", columns.text), ("label", columns.label):
        if name in free and (_candidates(role, free) or [(guessed or {}).get(role, "")]) != [name]:
            return False
    return True


def _choose_roles(
    names: Sequence[str], options: ReadOptions, earlier: Columns, source: str, fixed: bool, guessed: dict[str, str]
) -> dict[str, str]:
    """The field for `text` and for `label`, where there is one."""
    chosen: dict[str, str] = {}
    for role, given in ("text", options.text_field), ("label", options.label_field):
        if not given:
            continue
        if name := _named(given, names):
            chosen[role] = name
        elif role in names and _was_renamed(given, getattr(earlier, role), names):
            chosen[role] = role
        elif names and (fixed or role == "text" or role in names):
            raise DataError(f"{source}: --{role}-field '{given}' is not among the fields: {listing(names)}")
        else:  # only later rows may have labels
            chosen[role] = given
    for role, is_needed in ("text", options.needs_text), ("label", options.needs_labels):
        if role in chosen:
            continue
        free = [name for name in names if name not in chosen.values() and name not in _OWNED]
        preferred = [getattr(options.remembered or Columns(), role), getattr(earlier, role)]
        found = _candidates(role, free, preferred) or [name for name in free if name == guessed.get(role)]
        if len(found) == 1:
            chosen[role] = found[0]
        elif found and is_needed:
            raise DataError(f"{source}: the {role} could be {listing(found)}. Choose with --{role}-field")
    return chosen


def _named(given: str, names: Sequence[str]) -> str | None:
    if given in names:
        return given
    numbered = names[int(given) - 1] if given.isdecimal() and 1 <= int(given) <= len(names) else None
    return next((name for name in names if _plain(name) == _plain(given)), numbered)


def _was_renamed(given: str, earlier: str | None, names: Sequence[str]) -> bool:
    """Whether an earlier command in the pipe has taken this field already."""
    return _plain(earlier) == _plain(given) if earlier else "_steps" in names


def _candidates(role: str, names: list[str], preferred: Sequence[str | None] = ()) -> list[str]:
    for group in [*({_plain(name)} for name in preferred if name), *_GROUPS[role]]:
        if found := [name for name in names if _plain(name) in group]:
            return [role] if role in found else found
    return [name for name in names if hints_at(role, name)]


def _renaming(chosen: dict[str, str], names: Sequence[str], earlier: Columns) -> dict[str, str]:
    renamed = {name: role for role, name in chosen.items() if name != role}
    for role in list(renamed.values()):
        if role in names and role not in renamed:
            own = getattr(earlier, role)
            renamed[role] = own if own and own not in names else spare_name(role, names)
    if "text" in renamed and "_steps" in names:  # these describe the other text
        renamed |= {name: spare_name(name, names) for name in ("_raw", "tokens", "vector", "_steps") if name in names}
    return renamed


def _note_doubtful_text(
    chosen: str, names: Sequence[str], remembered: str | None, earlier: str | None, source: str
) -> None:
    """A model answers whatever column it is given, so the wrong one would go unnoticed."""
    name = earlier if chosen == "text" and earlier else chosen
    if remembered and _plain(name) == _plain(remembered):
        is_doubtful = bool(earlier) and name != earlier
    elif remembered:
        is_doubtful = name != "text"
    else:
        is_doubtful = name != "text" and any(
            role_of(other, ReadOptions()) == "text" or hints_at("text", other) for other in names if other != chosen
        )
    if is_doubtful:
        trained = f", and the model was trained on '{remembered}'" if remembered else ""
        note(f"{source}: the text is taken from '{name}'{trained}. For another column, give --text-field")


def _are_indicators(labels: list[object]) -> bool:
    """Lists of 0 and 1, all of one length, have a position for each class."""
    lists = [label.tolist() if hasattr(label, "tolist") else label for label in labels]
    lists = [label for label in lists if label is not None and label != "" and label != []]
    lengths = {len(label) if isinstance(label, list | tuple) and is_indicator(label) else 0 for label in lists}
    return len(lengths) == 1 and min(lengths) > 1


def is_indicator(label: Sequence[object]) -> bool:
    return all(isinstance(part, int | float) and part in (0, 1) for part in label)


def spare_name(name: str, taken: Collection[str]) -> str:
    """Where a user's field goes when zhtk needs its name."""
    name += "_orig"
    return spare_name(name, taken) if name in taken else name
