"""The shape of the scores that `eval` prints and a model keeps."""

from typing import NotRequired, TypedDict


class ClassScores(TypedDict):
    precision: float
    recall: float
    f1: float
    support: int


class Confusion(TypedDict):
    label: str | list[str]
    pred: str | list[str] | None
    rows: int


class Coverage(TypedDict):
    threshold: float
    coverage: float
    accuracy: float


class AtPrecision(TypedDict):
    wanted: float
    threshold: float | None  # None if no threshold reaches it, and then there is no more
    precision: NotRequired[float]
    recall: NotRequired[float]
    answers: NotRequired[int]


class LevelScores(TypedDict):
    rows: int  # that are labelled down to this level
    accuracy: float
    macro_f1: float
    macro_f1_ci: list[float]


class OffTopic(TypedDict):
    rows: int
    threshold: float  # the one given or found, or else the one that keeps 95% of the ordinary rows
    rejected: float  # share of the off-topic rows
    kept: float  # share of the ordinary ones
    sure: float  # share of the off-topic rows with a score of 0.8 or more


class Report(TypedDict):
    rows: int
    accuracy: float
    macro_f1: float
    micro_f1: float
    weighted_f1: float
    macro_f1_ci: list[float]
    classes: dict[str, ClassScores]
    confusions: list[Confusion]
    no_prediction: int
    unlabelled: NotRequired[int]
    levels: NotRequired[list[LevelScores]]  # of a hierarchy, from the top
    multilabel: NotRequired[bool]
    top3_accuracy: NotRequired[float]
    calibration_error: NotRequired[float]
    coverage: NotRequired[list[Coverage]]
    at_precision: NotRequired[AtPrecision]
    threshold: NotRequired[float]
    off_topic: NotRequired[OffTopic]
    unseen_labels: NotRequired[list[str]]
    absent_classes: NotRequired[list[str]]
    train_overlap: NotRequired[int]
    model: NotRequired[str]  # the file, its kind and its steps
    kind: NotRequired[str]
    steps: NotRequired[str]
