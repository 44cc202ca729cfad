"""The one interface of every kind: fit, scores and state."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from zhtk.arrays import Array
from zhtk.notes import note
from zhtk.options import Option, settle
from zhtk.rows import Rows

_WORTH_A_WARNING = 20 * 60


@dataclass(frozen=True)
class Examples:
    rows: Rows
    classes: Array  # places in `class_names`. A class may have no row here
    class_names: list[str]
    groups: Array  # equal for duplicates, which any inner split must keep together
    seed: int = 0
    device: str = "auto"
    valid: "Examples | None" = None  # for kinds that stop early
    resume: bool = False

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def class_count(self) -> int:
        return len(self.class_names)

    @property
    def sizes(self) -> Array:
        """Rows in each class, but at least one, so that they can be divided by."""
        return np.maximum(np.bincount(self.classes, minlength=self.class_count), 1)

    def class_weights(self, balance: float) -> Array:
        """Weights that favour small classes, and average 1 over the rows."""
        weights = self.sizes**-balance
        return np.asarray(weights / weights[self.classes].mean())

    def where(self, is_chosen: Array) -> "Examples":
        at = np.flatnonzero(is_chosen)
        return replace(self, rows=self.rows.take(at.tolist()), classes=self.classes[at], groups=self.groups[at])


class Scores(NamedTuple):
    values: Array  # rows × classes; their softmax is about the probabilities, before calibration
    known: Array  # for each row, whether the model knows anything in it


class Classifier:
    parameters: ClassVar[tuple[Option, ...]] = ()
    default_recipe: ClassVar[str] = "norm | lower | seg"
    reads: tuple[str, ...] = ("text", "tokens")
    is_cheap: bool = True  # cheap kinds are fitted again on all rows after scoring
    is_chancy: bool = False  # whether the seed changes the score enough for a grid to try several
    uses_gpu: bool = False

    def __init__(self, kind: str, given: Mapping[str, Any]) -> None:
        self.kind = kind
        self.settings = settle(self.parameters, given, f"{kind} parameter")
        self.device = "auto"  # where to predict
        # Everything that `fit` learns, and all that the model file keeps of it.
        self.state: dict[str, Array] = {}

    def fit(self, examples: Examples) -> None:
        """Learn, and fill in the settings that were left to the data."""
        raise NotImplementedError

    def scores(self, rows: Rows) -> Scores:
        raise NotImplementedError

    @property
    def feature_count(self) -> int:
        raise NotImplementedError

    def gpu_count(self, device: str) -> int:
        """How many GPUs runs of this kind could spread over, or 0 if they stay on the CPU."""
        return 0

    def rough_seconds(self, examples: Examples) -> float:
        """How long fitting takes, within a few times either way. Kinds that are always quick say 0."""
        return 0

    def warn_if_slow(self, examples: Examples, fits: int = 1) -> None:
        seconds = fits * self.rough_seconds(examples)
        if seconds > _WORTH_A_WARNING:
            time = f"{seconds / 3600:.0f} hours" if seconds > 5400 else f"{seconds / 60:.0f} minutes"
            note(f"{self.kind} with these settings may take {time} on {len(examples):,} rows. linear takes seconds")

    def readable_files(self) -> dict[str, str]:
        """What `train` writes beside the model for people to read, by extension."""
        return {}
