"""Finding the text and the label among a file's fields."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from zhtk.core.errors import DataError, excerpt, listing
from zhtk.core.labels import class_name
from zhtk.core.rows import Record
from zhtk.io.batch import COLUMNS_FIELD, LABEL_BEFORE_FIELD, PART_FIELD, Columns, FieldChoice, Names, Needs, ReadOptions
from zhtk.io.columns.joining import holds_flags, value_at
from zhtk.io.columns.names import hints_at, is_title, level_names, numbered_names, plain, role_of, usual_names
from zhtk.io.columns.text_column import TextCandidates
from zhtk.runtime.notes import note

_ROLES = "text", "label"
_OWNED = {COLUMNS_FIELD, PART_FIELD, LABEL_BEFORE_FIELD, "_raw", "_steps"}
_OWNED |= {"tokens", "pred", "score", "top", "reason", "vector", "heads"}
_LEAST_NESTED = 0.9  # the share of rows whose second label decides their first, in a hierarchy


@dataclass
class _Chooser:
    """Each role gets one field, or several to join."""

    names: Sequence[str]
    sample: Sequence[Record] = ()
    options: ReadOptions = field(default_factory=ReadOptions)
    source: str = ""
    fixed: bool = False
    guessed: dict[str, str] = field(default_factory=dict)
    earlier: Columns = field(default_factory=Columns)  # as a command before this one in the pipe chose

    def choose(self) -> dict[str, Names]:
        given = {"text": self.options.text_field, "label": self.options.label_field}
        chosen = {role: self._given(role, given[role]) for role in _ROLES if given[role]}
        for role in _ROLES:
            taken = {name for names in chosen.values() for name in names} | _OWNED
            free = [name for name in self.names if name not in taken]
            if role not in chosen and (found := self._known(role, free) or self._usual(role, free)):
                chosen[role] = found
        return chosen

    def _given(self, role: str, given: Names) -> Names:
        if self._is_joined_already(role, given):
            return (role,)
        found = []
        for name in given:
            if own := self._find(name, role) or (role if self._was_taken(role) else None):
                found.append(own)
            elif self.names and (self.fixed or role == "text" or role in self.names):
                fields = listing(self.names)
                raise DataError(f"{self.source}: --{role}-field '{name}' is not among the fields: {fields}")
            else:  # only later rows may have labels
                found.append(name)
        return tuple(dict.fromkeys(found))

    def _was_taken(self, role: str) -> bool:
        return role in self.names and "_steps" in self.names and not getattr(self.earlier, role)

    def _is_joined_already(self, role: str, wanted: Names) -> bool:
        """A table keeps the user's columns alone, unless steps have edited the text that was made from them."""
        earlier = getattr(self.earlier, role)
        is_kept = not self.fixed or (role == "text" and "_steps" in self.names)
        is_joined = len(earlier) > 1 or any("." in name and name not in self.names for name in earlier)
        return is_kept and is_joined and role in self.names and _are_same(wanted, earlier)

    def _find(self, wanted: str, role: str, by_number: bool = True) -> str | None:
        if wanted in self.names:
            return wanted
        if name := next((name for name in self.names if plain(name) == plain(wanted)), None):
            return name
        if by_number and wanted.isdecimal() and 1 <= int(wanted) <= len(self.names):
            return self.names[int(wanted) - 1]
        if role in self.names and _are_same((wanted,), getattr(self.earlier, role)):
            return role
        return wanted if any(value_at(record, wanted) is not None for record in self.sample) else None

    def _known(self, role: str, free: list[str]) -> Names:
        """The columns that a model remembers, or that an earlier command took."""
        for wanted in getattr(self.options.remembered or Columns(), role), getattr(self.earlier, role):
            if self._is_joined_already(role, wanted):
                return (role,)
            found = [self._find(name, role, by_number=False) for name in wanted]
            if found and all(name and (name in free or name not in self.names) for name in found):
                return tuple(filter(None, found))
        return ()

    def _usual(self, role: str, free: list[str]) -> Names:
        if role in free:
            return (role,)
        return self._usual_text(free) if role == "text" else self._usual_label(free)

    def _usual_text(self, free: list[str]) -> Names:
        # A program's records to predict are read by their names alone, so that no row's answer depends on the others.
        goes_by_names = not self.fixed and self.options.remembered is not None
        candidates = TextCandidates(free, () if goes_by_names else self.sample)
        joined = self._title_and_body(candidates.names)
        named = list(joined) or usual_names("text", candidates.names)
        if not named:
            if self.guessed.get("text") in candidates.names:
                return (self.guessed["text"],)
            needs_no_text = "tokens" in self.names or "vector" in self.names
            return () if needs_no_text else self._only("text", candidates.by_values())
        if joined or len(named) == 1:
            rivals = candidates.instead_of(named)
            return self._only("text", [*named, *rivals]) if rivals else tuple(named)
        return self._only("text", named)

    def _usual_label(self, free: list[str]) -> Names:
        if levels := self._levels(free):
            return levels
        if found := usual_names("label", free) or [name for name in free if name == self.guessed.get("label")]:
            return self._only("label", found)
        return self._flag_columns(free) or self._only("label", numbered_names(free))

    def _only(self, role: str, found: Sequence[str]) -> Names:
        """Return the one column that fits the role. Several are refused, if the command needs that role."""
        if len(found) > 1 and (self.options.needs.text if role == "text" else self.options.needs.labels):
            raise DataError(
                f"{self.source}: the {role} could be {listing(found)}. Choose with --{role}-field, which repeats "
                f"for {'a text in several columns' if role == 'text' else 'levels'}{first_row(self.sample)}"
            )
        return tuple(found) if len(found) == 1 else ()

    def _title_and_body(self, free: list[str]) -> Names:
        titles = list(filter(is_title, free))
        bodies = usual_names("text", [name for name in free if name not in titles])
        if len(titles) != 1 or len(bodies) != 1 or plain(bodies[0]) == "text":
            return ()
        # 主题 and subject can also name the class, which must not get into the text.
        values = list(filter(None, self._values(titles[0])))
        is_beside_label = bool(usual_names("label", free) or level_names(free) or self.options.label_field)
        if values and len(set(values)) <= (0.1 if is_beside_label else 0.75) * len(values):
            return ()
        return titles[0], bodies[0]

    def _levels(self, free: list[str]) -> Names:
        if named := level_names(free):
            return named
        numbered = numbered_names(free)
        if not numbered:
            return ()
        pairs = [pair for pair in zip(*map(self._values, numbered[:2]), strict=True) if all(pair)]
        parent_of = {lower: upper for upper, lower in pairs}
        is_nested = sum(parent_of[lower] == upper for upper, lower in pairs) >= _LEAST_NESTED * len(pairs)
        are_apart = parent_of.keys().isdisjoint(parent_of.values())
        return numbered if is_nested and are_apart and len(parent_of) < len(pairs) else ()

    def _flag_columns(self, free: list[str]) -> Names:
        """Not for a model that was trained otherwise: rows to predict may have flags of their own."""
        if self.options.remembered is not None:
            return ()
        flags = tuple(name for name in free if holds_flags(name, self.sample))
        return flags if len(flags) > 1 and len(self.sample) > 2 and 2 * len(flags) > len(free) else ()

    def _values(self, name: str) -> list[str | None]:
        return [class_name(record.get(name)) for record in self.sample]


def choose_fields(
    names: Sequence[str],
    sample: Sequence[Record],
    options: ReadOptions,
    source: str,
    fixed: bool = False,
    guessed: dict[str, str] | None = None,
    is_said: bool = False,
) -> FieldChoice:
    """`sample` is the first records. `fixed` means that later rows bring no other fields.

    `guessed` has the columns that look like the text and the label, for when no name says so.
    `is_said` means that a note has named the columns already.
    """
    if options.needs.keeps_names:
        return FieldChoice()
    passed_on = next((Columns.from_field(row[COLUMNS_FIELD]) for row in sample if COLUMNS_FIELD in row), None)
    earlier, remembered = passed_on or Columns(), options.remembered or Columns()
    guessed = {role: name for role, name in (guessed or {}).items() if not role_of(name, options)}
    chosen = _Chooser(names, sample, options, source, fixed, guessed, earlier).choose()
    if options.needs.text and names and "text" not in chosen and "tokens" not in names and "vector" not in names:
        raise DataError(
            f"{source}: cannot tell which field is the text: {listing(names)}. Give --text-field{first_row(sample)}"
        )
    for name in set(chosen.get("text", ())) & set(chosen.get("label", ())):
        raise DataError(f"{source}: '{name}' cannot be both the text and the label")

    separators = options.label_sep, earlier.label_sep, remembered.label_sep
    text, label = (_source_names(role, chosen.get(role, (role,)), getattr(earlier, role)) for role in _ROLES)
    separator = next((mark for mark in separators if mark is not None), None)
    columns = Columns(text, label, separator, options.blank_labels or earlier.blank_labels)
    joined = {role: parts for role, parts in chosen.items() if len(parts) > 1 or _is_path(parts[0], names)}
    has_flags = len(joined.get("label", ())) > 1 and not level_names(joined["label"])
    has_flags = has_flags and all(holds_flags(name, sample) for name in joined["label"])
    if options.remembered is not None and not options.text_field and "text" in chosen:
        _note_doubtful_text(text, names, remembered.text, source)
    is_news = any(len(joined.get(role, ())) > 1 and not getattr(options, f"{role}_field") for role in _ROLES)
    is_news = is_news or _is_guess(chosen.get("text", ()), options)
    is_asked = options.needs.labels or (options.needs.says_columns and (fixed or not columns.are_usual))
    if not is_said and (is_asked or (is_news and passed_on is None and options.remembered is None)):
        taken = {role: getattr(columns, role) or chosen[role] for role in chosen}
        note(_what_is_taken(taken, has_flags, options.label_is_known))

    if passed_on is not None:
        writes_columns = columns != passed_on or fixed
    else:
        must_pass_on = bool(joined or options.needs.passes_columns_on or columns.blank_labels)
        is_plain = not must_pass_on and is_found_again(columns, names, guessed)
        writes_columns = not columns.are_usual and not is_plain
    renamed = _renaming(chosen, joined, names, earlier)
    if writes_columns and passed_on is None and COLUMNS_FIELD in names:
        renamed[COLUMNS_FIELD] = spare_name(COLUMNS_FIELD, names)
    for name in renamed.keys() & {"text", "label", COLUMNS_FIELD}:
        note(f"the field '{name}' is kept as '{renamed[name]}'")
    labels = [value_at(row, chosen.get("label", ("label",))[0]) for row in sample]
    joined = {role: tuple(renamed.get(name, name) for name in parts) for role, parts in joined.items()}
    has_indicators = options.needs.labels and _are_indicators(labels)
    return FieldChoice(renamed, columns, writes_columns, has_indicators, joined, has_flags, is_table=fixed)


def is_found_again(columns: Columns, names: Sequence[str], guessed: dict[str, str] | None = None) -> bool:
    """Whether a command with no options would take these columns from among those names."""
    found = _Chooser(names, options=ReadOptions(needs=Needs(text=False)), guessed=guessed or {}).choose()
    wanted = {"text": columns.text, "label": columns.label}
    return all(found.get(role) == own for role, own in wanted.items() if own and set(own) <= set(names))


def first_row(sample: Sequence[Record]) -> str:
    """For the end of a message about a file that may have been misread."""
    if not sample:
        return ""
    cells = [f"{excerpt(str(name), 20)}={excerpt(str(value), 30)!r}" for name, value in sample[0].items()]
    return f"\n  the first row as read: {', '.join(cells[:12])}"


def _are_same(names: Names, others: Names) -> bool:
    return bool(names) and list(map(plain, names)) == list(map(plain, others))


def _is_path(name: str, names: Sequence[str]) -> bool:
    return "." in name and name not in names


def _source_names(role: str, chosen: Names, earlier: Names) -> Names:
    if chosen == (role,):
        return earlier
    names = tuple(earlier[0] if name == role and len(earlier) == 1 else name for name in chosen)
    return () if _are_same(names, (role,)) else names


def _is_guess(text: Names, options: ReadOptions) -> bool:
    """Tell whether the text's column was chosen by its values, as neither the user nor its name says that it is."""
    return bool(text) and not options.text_field and not usual_names("text", text)


def _what_is_taken(taken: dict[str, Names], has_flags: bool, label_is_known: bool) -> str:
    text, label = (" and ".join(f"'{excerpt(name)}'" for name in taken.get(role, ())) for role in _ROLES)
    if len(taken.get("label", ())) > 1:
        label = f"the 0/1 columns {listing(taken['label'])}" if has_flags else f"{label}, as levels"
    elif label_is_known and not label:
        label = "the name of the file or folder"
    return "; ".join(f"the {role} is {names or 'missing'}" for role, names in (("text", text), ("label", label)))


def _renaming(
    chosen: dict[str, Names], joined: dict[str, Names], names: Sequence[str], earlier: Columns
) -> dict[str, str]:
    renamed = {parts[0]: role for role, parts in chosen.items() if role not in joined and parts != (role,)}
    for role in [*renamed.values(), *joined]:
        if role in names and role not in renamed:
            own = getattr(earlier, role)
            renamed[role] = own[0] if len(own) == 1 and own[0] not in names else spare_name(role, names)
    if "text" in renamed and "_steps" in names:  # these describe the other text
        renamed |= {name: spare_name(name, names) for name in ("_raw", "tokens", "vector", "_steps") if name in names}
    return renamed


def _note_doubtful_text(taken: Names, names: Sequence[str], remembered: Names, source: str) -> None:
    """A model answers whatever column it is given, so the wrong one would go unnoticed."""
    if not taken or _are_same(taken, remembered):
        return
    others = (name for name in names if name not in (*taken, "text"))
    has_rivals = any(role_of(name, ReadOptions()) == "text" or hints_at("text", name) for name in others)
    if remembered or has_rivals or len(taken) > 1 or not usual_names("text", taken):
        now, then = (" and ".join(f"'{name}'" for name in group) for group in (taken, remembered))
        trained = f", and the model was trained on {then}" if remembered else ""
        note(f"{source}: the text is taken from {now}{trained}. For another column, give --text-field")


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
