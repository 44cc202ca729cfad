"""Labels as people type them: one class in several spellings."""

from collections.abc import Iterable, Sequence
from unicodedata import is_normalized

from zhtk.core.errors import listing
from zhtk.core.hierarchy import ancestors, completed, lacks_upper_level
from zhtk.core.labels import LabelSet, class_sizes, folded, in_order
from zhtk.runtime.notes import note


def one_spelling(sets: Sequence[LabelSet | None], known: Iterable[str] = ()) -> list[LabelSet | None]:
    """With each class spelt one way: as in `known` if it is there, else in its commonest spelling of plain width."""
    known = list(known)
    sets = _with_upper_levels(sets, known)
    known += sorted(ancestors(known))
    usual = {folded(name): name for name in reversed(known)}
    sizes = class_sizes(sets)
    names = sorted(sizes, key=lambda name: (not is_normalized("NFKC", name), -sizes[name]))
    spelling = {name: usual.setdefault(folded(name), name) for name in names} | {name: name for name in known}
    changed = [f"'{name}' as '{spelling[name]}'" for name in sorted(names) if spelling[name] != name]
    if not changed:
        return list(sets)
    note(f"labels that differ only in letter case, width or spaces are one class: {listing(changed)}")
    respelt = {found: found and in_order(spelling[name] for name in found) for found in set(sets)}
    return list(map(respelt.__getitem__, sets))


def _with_upper_levels(sets: Sequence[LabelSet | None], known: list[str]) -> Sequence[LabelSet | None]:
    distinct = set(sets)
    names = {name for found in distinct for name in found or ()}
    whole = {name: completed(name, [*names, *known]) for name in names if lacks_upper_level(name)}
    if not whole:
        return sets
    mended = {found: found and in_order(whole.get(name, name) for name in found) for found in distinct}
    return list(map(mended.__getitem__, sets))
