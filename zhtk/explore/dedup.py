"""Choosing which of several equal rows stay."""

from collections import Counter
from collections.abc import Hashable, Sequence


def deduplicate(
    keys: Sequence[Hashable], labels: Sequence[str | None], policy: str
) -> tuple[list[bool], list[dict[str, int]]]:
    """Whether each row stays, and for each text with conflicting labels, the first row of each label."""
    first_rows: dict[Hashable, int] = {}
    repeated: dict[int, list[int]] = {}
    for row, key in enumerate(keys):
        first = first_rows.setdefault(key, row)
        if first != row:
            repeated.setdefault(first, [first]).append(row)
    stays = [True] * len(keys)
    conflicts = []
    for rows in repeated.values():
        by_label: dict[str, int] = {}
        for row in rows:
            stays[row] = False
            if label := labels[row]:
                by_label.setdefault(label, row)
        # An unlabelled copy gives way to a labelled one.
        survivors = list(by_label.values()) or rows[:1]
        if len(by_label) > 1:
            conflicts.append(by_label)
            commonest = Counter(filter(None, (labels[row] for row in rows))).most_common(1)[0][0]
            choices = {"keep": survivors, "first": survivors[:1], "majority": [by_label[commonest]], "drop": []}
            survivors = choices[policy]
        for row in survivors:
            stays[row] = True
    return stays, conflicts
