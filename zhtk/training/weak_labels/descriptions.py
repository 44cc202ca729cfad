"""Turns the names, descriptions and keywords of `--classes` into training rows."""

from collections import defaultdict

import numpy as np

from zhtk.core.errors import DataError, UsageError, join_names, plural
from zhtk.core.hierarchy import ancestors
from zhtk.core.labels import class_name, spelling_key
from zhtk.core.rows import Rows
from zhtk.io.class_list import ClassList
from zhtk.models.base import Examples
from zhtk.runtime.notes import note
from zhtk.steps.recipe import Recipe
from zhtk.training.dataset import Dataset
from zhtk.training.weak_labels.label_names import DESCRIPTION_COPIES, as_descriptions


def description_examples(classes: ClassList, data: Dataset, steps: Recipe) -> Examples:
    """Return a row for each phrase, after the steps. These are trained on with the labelled rows, and never scored."""
    if data.own_fields:
        raise UsageError(f"--classes is text, which cannot be compared with your own {data.own_fields[-1]}")
    classes_under = _classes_under(data.class_names)
    phrases_of: dict[int, list[str]] = defaultdict(list)
    for label, phrases in classes.items():
        for number in classes_under[spelling_key(str(class_name(label)))]:
            phrases_of[number] += phrases
    phrases_of = {number: _with_label(data.class_names[number], phrases) for number, phrases in phrases_of.items()}
    _check_class_list(phrases_of, data)
    numbers = np.array([number for number, phrases in phrases_of.items() for _ in phrases] * DESCRIPTION_COPIES)
    texts = [phrase for phrases in phrases_of.values() for phrase in phrases] * DESCRIPTION_COPIES
    rows = steps.apply(Rows(texts))
    return as_descriptions(data.examples(rows, seed=0, device="auto"), rows, numbers)


def _check_class_list(phrases_of: dict[int, list[str]], data: Dataset) -> None:
    """Raise an error if a listed class could not be learnt, or if the list does not match the rows' labels."""
    sizes = data.class_sizes
    without_rows = [number for number in phrases_of if not sizes[number]]
    if undescribed := [data.class_names[number] for number in without_rows if not phrases_of[number]]:
        raise DataError(
            f"these classes have no rows, and no name or keyword: {join_names(map(repr, undescribed))}. "
            "Write a name or keywords after each label"
        )
    if not any(phrases_of.values()):
        raise DataError("--classes has only numbers. Write a name or keywords after each label")
    if without_rows and sizes.any():
        names = join_names(repr(data.class_names[number]) for number in without_rows)
        if len(without_rows) == len(phrases_of):
            raise DataError(f"no row has any of the labels in --classes: {names}. Start each line with a row's label")
        note(f"no labelled row is of {plural(len(without_rows), 'listed class')}: {names}")


def _classes_under(class_names: list[str]) -> dict[str, list[int]]:
    """Return the classes that each folded label stands for. An upper level stands for every class below it."""
    classes = defaultdict(list)
    for at, name in enumerate(class_names):
        for path in name, *ancestors([name]):
            classes[spelling_key(path)].append(at)
    return classes


def _with_label(label: str, phrases: list[str]) -> list[str]:
    """Return the phrases and the label itself, unless that is a code: `7`, or `news_car` beside Chinese phrases."""
    is_word = not label.isascii() or (any(map(str.isalpha, label)) and all(map(str.isascii, phrases)))
    return list(dict.fromkeys([label, *phrases] if is_word else phrases))
