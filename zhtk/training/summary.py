"""What `train` prints."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

from zhtk.core.scores import Report
from zhtk.models.manifest import Help, Scoring
from zhtk.models.model import Model


class Tuning(TypedDict):
    trials: int
    seconds: float
    kept: bool  # whether the search's best replaced the defaults
    gain: float | None  # of that best, when it was tried again
    p: float | None
    command: str  # that trains the same model with no search


class Summary(TypedDict):
    model: str  # the file
    kind: str
    steps: str
    rows: int
    seconds: float
    refit: bool
    scoring: Scoring
    valid: Report | None
    set: NotRequired[dict[str, Any]]
    unlabelled: NotRequired[int]  # rows that were left out
    semi: NotRequired[Help]
    teacher: NotRequired[Help]
    tuning: NotRequired[Tuning]


def summary_of(model: Model, path: str, seconds: float, settings: Mapping[str, Any], left_out: int) -> Summary:
    training = model.training
    summary = Summary(
        model=path,
        kind=model.classifier.kind,
        steps=str(model.recipe),
        rows=training["rows"],
        seconds=round(seconds, 3),
        refit=training["refit"],
        scoring=training["scoring"],
        valid=model.valid,
    )
    if settings:
        summary["set"] = dict(settings)
    if left_out:
        summary["unlabelled"] = left_out
    if "semi" in training:
        summary["semi"] = training["semi"]
    if "teacher" in training:
        summary["teacher"] = training["teacher"]
    return summary
