"""Merges labels that are different spellings of one class, such as `VIP`, `vip` and `ＶＩＰ`."""

from collections.abc import Iterable, Sequence
from unicodedata import is_normalized

from zhtk.core.errors import join_names
from zhtk.core.hierarchy import ancestors, fill_upper_levels, lacks_upper_level
from zhtk.core.labels import LabelSet, class_sizes, sorted_label_set, spelling_key
from zhtk.runtime.notes import note


def unify_label_spellings(
    row_labels: Sequence[LabelSet | None], known_classes: Iterable[str] = ()
) -> list[LabelSet | None]:
    """Return each row's labels with every class spelt one way, and print a note if any changed.

    A spelling in `known_classes` is preferred. Otherwise the most common spelling without full-width characters wins.
    """
    known_classes = list(known_classes)
    row_labels = _with_upper_levels(row_labels, known_classes)
    known_classes += sorted(ancestors(known_classes))
    preferred = {spelling_key(name): name for name in reversed(known_classes)}
    sizes = class_sizes(row_labels)
    names = sorted(sizes, key=lambda name: (not is_normalized("NFKC", name), -sizes[name]))
    spelling = {}
    for name in names:  # the best spelling of each class comes first, and the later ones get it too
        spelling[name] = preferred.setdefault(spelling_key(name), name)
    spelling.update({name: name for name in known_classes})
    changed = [f"'{name}' as '{spelling[name]}'" for name in sorted(names) if spelling[name] != name]
    if not changed:
        return list(row_labels)
    note(f"labels that differ only in letter case, width or spaces are one class: {join_names(changed)}")
    respelt = {labels: _renamed(labels, spelling) for labels in set(row_labels)}
    return list(map(respelt.__getitem__, row_labels))


def _with_upper_levels(row_labels: Sequence[LabelSet | None], known_classes: list[str]) -> Sequence[LabelSet | None]:
    """Return each row's labels with any blank upper level filled in, if only one class fits."""
    distinct = set(row_labels)
    names = {name for labels in distinct for name in labels or ()}
    full_names = {name: fill_upper_levels(name, [*names, *known_classes]) for name in names if lacks_upper_level(name)}
    if not full_names:
        return row_labels
    completed_labels = {labels: _renamed(labels, full_names) for labels in distinct}
    return list(map(completed_labels.__getitem__, row_labels))


def _renamed(labels: LabelSet | None, new_names: dict[str, str]) -> LabelSet | None:
    """Return one row's labels, with each that is in `new_names` replaced."""
    if not labels:
        return labels
    return sorted_label_set(new_names.get(name, name) for name in labels)
