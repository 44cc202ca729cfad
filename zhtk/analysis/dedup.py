"""Choosing which of several equal rows stay."""

from collections import Counter
from collections.abc import Hashable, Sequence

from zhtk.core.labels import LabelSet


def deduplicate(
    keys: Sequence[Hashable], labels: Sequence[LabelSet | None], policy: str
) -> tuple[list[bool], list[dict[LabelSet, int]]]:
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
        by_label: dict[LabelSet, int] = {}
        for row in rows:
            stays[row] = False
            if (label := labels[row]) is not None:
                by_label.setdefault(label, row)
        # An unlabelled copy gives way to a labelled one.
        survivors = list(by_label.values()) or rows[:1]
        if len(by_label) > 1:
            conflicts.append(by_label)
            commonest = max(by_label, key=Counter(labels[row] for row in rows).__getitem__)
            choices = {"keep": survivors, "first": survivors[:1], "majority": [by_label[commonest]], "drop": []}
            survivors = choices[policy]
        for row in survivors:
            stays[row] = True
    return stays, conflicts


def keys_of(texts: list[str], ignores_form: bool) -> list[Hashable]:
    """Equal for copies. Rows with no text left are not copies of each other."""
    keys: Sequence[Hashable] = texts
    if ignores_form:
        from zhtk.core.hashing import fingerprints
        from zhtk.text.normalised import equal_texts

        keys = equal_texts(texts, fingerprints(texts)).tolist()
    return [key if text.strip() else (row,) for row, (key, text) in enumerate(zip(keys, texts, strict=True))]
