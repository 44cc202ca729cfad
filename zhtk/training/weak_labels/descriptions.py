"""Learning from the classes' names, descriptions and keywords."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from zhtk.core.errors import DataError, UsageError, listing, plural
from zhtk.core.hashing import fingerprints
from zhtk.core.hierarchy import ancestors
from zhtk.core.labels import class_name, folded
from zhtk.core.rows import Rows
from zhtk.core.sparse import Sparse
from zhtk.io.class_list import ClassList
from zhtk.models.base import Examples
from zhtk.runtime.notes import note
from zhtk.steps.recipe import Recipe
from zhtk.training.dataset import Dataset

_COPIES = 2  # of each phrase, as a model keeps no n-gram of one row alone


def descriptions_of(classes: ClassList, data: Dataset, steps: Recipe) -> Examples:
    """A row for each phrase, after the steps. They are trained on beside the labelled rows, and never scored."""
    if data.own_fields:
        raise UsageError(f"--classes is text, which cannot be compared with your own {data.own_fields[-1]}")
    classes_under = _classes_under(data.class_names)
    numbered = [
        (at, phrases) for label, phrases in classes.items() for at in classes_under[folded(str(class_name(label)))]
    ]
    pairs = [(at, phrase) for at, phrases in numbered for phrase in _with_label(data.class_names[at], phrases)]
    pairs = list(dict.fromkeys(pairs))
    with_rows = set(data.soft_labels.indices.tolist() if data.soft_labels else data.classes.tolist())
    listed = dict(numbered)
    without_rows = [at for at in listed if at not in with_rows]
    described = {at for at, _ in pairs}
    if unknown := [data.class_names[at] for at in without_rows if at not in described]:
        raise DataError(f"these classes have no rows, and no name or keyword to know them by: {listing(unknown)}")
    if not pairs:
        raise DataError("--classes has only numbers. Write a name or keywords after each label")
    if without_rows and (data.classes >= 0).any():
        names = listing(data.class_names[at] for at in without_rows)
        if len(without_rows) == len(listed):
            advice = "Start each line with a label of the rows"
            raise DataError(f"no row has any of the labels in --classes: {names}. {advice}")
        note(f"no labelled row is of {plural(len(without_rows), 'listed class')}: {names}")
    numbers, texts = np.array([at for at, _ in pairs] * _COPIES), [phrase for _, phrase in pairs] * _COPIES
    return replace(
        data.examples(replace(steps.apply(Rows(texts)), is_public=[True] * len(texts)), 0, "auto"),
        classes=numbers,
        groups=fingerprints(texts),
        soft_labels=data.soft_labels and Sparse.one_hot(numbers),
        descriptions=np.ones(len(texts), bool),
    )


def _classes_under(class_names: list[str]) -> dict[str, list[int]]:
    """Return the classes that each folded label stands for. An upper level stands for every class below it."""
    classes = defaultdict(list)
    for at, name in enumerate(class_names):
        for path in name, *ancestors([name]):
            classes[folded(path)].append(at)
    return classes


def _with_label(label: str, phrases: list[str]) -> list[str]:
    """A label describes its class too, unless it is a code, such as `7`, or `news_car` beside Chinese phrases."""
    is_word = not label.isascii() or (any(map(str.isalpha, label)) and all(map(str.isascii, phrases)))
    return list(dict.fromkeys([label, *phrases] if is_word else phrases))
