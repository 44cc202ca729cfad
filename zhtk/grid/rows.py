"""A result row: one recipe with one kind, as `grid` writes it and `report` reads it."""

from typing import Any, Required, TypedDict

from zhtk.core.scores import ClassScores, Confusion


class ResultRow(TypedDict, total=False):
    steps: Required[str]
    model: Required[str]  # the kind
    set: dict[str, Any]
    name: str  # in a preset
    default_steps: bool  # `train` was given no steps, and used its default recipe
    baseline: bool
    error: str  # and then there are no scores
    macro_f1: float
    macro_f1_ci: list[float]  # of rows from train and eval
    macro_f1_sd: float | None
    accuracy: float
    accuracy_sd: float | None
    delta: float | None  # from the baseline
    delta_ci: list[float] | None
    p: float | None
    significant: bool | None
    vocab: int
    features: int
    train_seconds: float
    test_seconds: float
    steps_seconds: float
    data: str  # the files
    rows: int  # that are scored
    training_rows: int
    class_count: int
    folds: int
    seeds: int
    test_macro_f1: float
    test_accuracy: float
    relative: dict[str, float | None]  # costs and accuracy, as shares of the baseline's
    best: bool
    tied_with_best: bool
    classes: dict[str, ClassScores]  # these two only for the best
    confusions: list[Confusion]
    versus: dict[str, str]  # a win, tie or loss against each other kind
    command: str  # the pipe that trains it


def figure(row: ResultRow, name: str) -> float | None:
    """A number by its name, for tables that list several."""
    value = row.get(name)
    return value if isinstance(value, int | float) else None
