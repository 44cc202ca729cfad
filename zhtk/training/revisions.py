"""Taking back the rows that `audit` wrote and a person has labelled: each replaces the row that it was copied from."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from zhtk.core.errors import listing, plural
from zhtk.core.hierarchy import ancestors
from zhtk.core.labels import LabelSet, class_sizes, folded
from zhtk.runtime.notes import note


def replaced_rows(
    texts: Sequence[str], truths: Sequence[LabelSet | None], before: dict[int, LabelSet | None]
) -> set[int]:
    """The rows to drop. `before` has each reviewed row, with the label that it had when it was written out.

    A row is known by its text and that label, so both files may have been sorted since.
    """
    reviewed = {texts[row].strip() for row in before}
    copies = defaultdict(list)
    for row, text in enumerate(texts):
        if row not in before and text.strip() in reviewed:
            copies[text.strip()].append(row)
    dropped, outcomes = set(), Counter[str]()
    for row, earlier in before.items():
        if earlier is None and truths[row] is None:
            dropped.add(row)
            outcomes["left blank"] += 1
            continue
        same = copies[texts[row].strip()]
        alike = [other for other in same if _are_same(truths[other], earlier)]
        # The other file may have been mended by hand, or an earlier sheet may have replaced the row already.
        for other in (alike or [other for other in same if earlier is not None or other in before] or same)[:1]:
            dropped.add(other)
            same.remove(other)
            earlier = truths[other]
        same.append(row)
        is_kept = _are_same(truths[row], earlier)
        outcomes["newly labelled" if earlier is None else "confirmed" if is_kept else "changed"] += 1
    others = set(map(folded, class_sizes(truth for row, truth in enumerate(truths) if row not in before)))
    others |= ancestors(others)
    new = [name for name in class_sizes(truths[row] for row in before) if others and folded(name) not in others]
    counts = ", ".join(
        f"{outcomes[name]:,} {name}" for name in ("changed", "newly labelled", "confirmed", "left blank")
    )
    note(f"took back {plural(len(before), 'reviewed row')}: {counts}" + f". New classes: {listing(new)}" * bool(new))
    return dropped


def _are_same(one: LabelSet | None, other: LabelSet | None) -> bool:
    return one == other or (one is not None and other is not None and set(map(folded, one)) == set(map(folded, other)))
