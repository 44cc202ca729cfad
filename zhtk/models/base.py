"""The one interface of every kind: fit, scores and state."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

from zhtk.arrays import Array
from zhtk.options import Option, settle
from zhtk.rows import Rows


class Scores(NamedTuple):
    values: Array  # rows × classes; their softmax is about the probabilities, before calibration
    known: Array  # for each row, whether the model knows anything in it


class Classifier:
    parameters: ClassVar[tuple[Option, ...]] = ()
    default_recipe: ClassVar[str] = ""
    reads: ClassVar[str] = "text or tokens"
    is_cheap: ClassVar[bool] = True  # cheap kinds are fitted again on all rows after scoring

    def __init__(self, kind: str, given: Mapping[str, Any]) -> None:
        self.kind = kind
        self.settings = settle(self.parameters, given, f"{kind} parameter")
        # Everything that `fit` learns, and all that the model file keeps of it.
        self.state: dict[str, Array] = {}

    def fit(self, rows: Rows, classes: Array, class_count: int, seed: int) -> None:
        """Learn from rows whose classes are numbered from 0. Settings left to the data are filled in."""
        raise NotImplementedError

    def scores(self, rows: Rows) -> Scores:
        raise NotImplementedError

    @property
    def feature_count(self) -> int:
        raise NotImplementedError
