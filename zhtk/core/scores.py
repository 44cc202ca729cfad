"""The shape of the scores that `eval` prints and a model keeps."""

from typing import NotRequired, TypedDict

DECIMALS = 6  # of the probabilities that users see, and that a threshold is compared with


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
    """What `predict --threshold` does with all the labelled rows, the off-topic ones too."""

    threshold: float
    coverage: float  # the share of the rows that get an answer
    accuracy: float  # the share of the answers that is right. With several labels a row, each label is an answer
    backed_off: NotRequired[float]  # the share of the rows whose answer has backed off to an upper level


class AtPrecision(TypedDict):
    wanted: float
    threshold: float | None  # None if no threshold reaches it, and then there is no more
    precision: NotRequired[float]
    recall: NotRequired[float]
    answers: NotRequired[int]
    coverage: NotRequired[float]  # these two as in `Coverage`
    backed_off: NotRequired[float]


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


class TrainedOn(TypedDict):
    rows: int
    classes: int


class Report(TypedDict):
    rows: int  # that the scores below count
    accuracy: float
    macro_f1: float
    micro_f1: float
    weighted_f1: float
    macro_f1_ci: list[float]
    classes: dict[str, ClassScores]
    confusions: list[Confusion]
    no_prediction: int
    labelled: NotRequired[int]  # all rows with a label: also off-topic ones, and those with only an upper level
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
    train_overlap: NotRequired[int | None]  # of the labelled rows; None if the model cannot tell
    train_overlap_is_estimate: NotRequired[bool]
    model: NotRequired[str]  # the file, its kind and its steps
    kind: NotRequired[str]
    steps: NotRequired[str]
    trained_on: NotRequired[TrainedOn]
    warnings: NotRequired[list[str]]  # in English, as the terminal shows them
