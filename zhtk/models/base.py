"""The one interface of every kind: fit, scores and state."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.errors import UsageError, duration
from zhtk.core.options import Option, Settings, options_of, settings_class_of, settle
from zhtk.core.rows import Rows
from zhtk.core.sparse import Sparse, stack
from zhtk.features.ngrams.counting import Family
from zhtk.features.ngrams.vocabulary import Vocabulary
from zhtk.io.model_file.state import State
from zhtk.models.labelling import Labelling, OneLabel
from zhtk.runtime.notes import note

_SLOW_SECONDS = 10
_WORTH_A_WARNING = 20 * 60


@dataclass(frozen=True)
class Examples:
    rows: Rows
    classes: Array  # places in `class_names`, or -1 if unlabelled. A class may have no row here
    class_names: list[str]
    groups: Array  # equal for duplicates, which any inner split must keep together
    seed: int = 0
    device: str = "auto"
    resume: bool = False
    # Rows × classes, where one class does not say it all: several labels, or a teacher's
    # probabilities. `classes` then holds the row's main class.
    soft_labels: Sparse | None = None
    labelling: Labelling = field(default_factory=OneLabel)
    descriptions: Array | None = None  # flags the rows that are a class's name or keyword, and not a text of it
    branches: Array | None = None  # of rows that are labelled only to an upper level, their path; else empty

    def __len__(self) -> int:
        return len(self.rows)

    def __add__(self, other: "Examples") -> "Examples":
        soft_labels = self.soft_labels and other.soft_labels and stack([self.soft_labels, other.soft_labels])
        return replace(
            self,
            rows=self.rows + other.rows if len(self) else other.rows,
            classes=np.append(self.classes, other.classes),
            groups=np.append(self.groups, other.groups),
            soft_labels=soft_labels,
            descriptions=np.append(self.is_description, other.is_description),
            branches=None if self.branches is None else np.append(self.branches, np.full(len(other), "")),
        )

    @property
    def class_count(self) -> int:
        return len(self.class_names)

    @property
    def is_description(self) -> Array:
        return np.zeros(len(self), bool) if self.descriptions is None else self.descriptions

    @property
    def has_branch(self) -> Array:
        return np.zeros(len(self), bool) if self.branches is None else np.asarray(self.branches != "")

    @property
    def targets(self) -> Sparse:
        """Rows × classes, of labelled rows."""
        return self.soft_labels or Sparse.one_hot(self.classes)

    @property
    def has_rows(self) -> Array:
        """For each class."""
        return np.bincount(self.targets.indices, minlength=self.class_count) > 0

    @property
    def sizes(self) -> Array:
        """Rows in each class, but at least one, so that they can be divided by."""
        classes, soft_labels = (
            (self.soft_labels.indices, self.soft_labels.values) if self.soft_labels else (self.classes, None)
        )
        return np.maximum(np.bincount(classes, soft_labels, self.class_count), 1)

    def class_weights(self, balance: float) -> Array:
        """Weights that favour small classes, and average 1 over the rows."""
        weights = self.sizes**-balance
        return np.asarray(weights / weights[self.classes].mean())

    def where(self, is_chosen: Array) -> "Examples":
        if is_chosen.all():
            return self
        at = np.flatnonzero(is_chosen)
        rows, soft_labels = self.rows.take(at), self.soft_labels and self.soft_labels.take_rows(at)
        return replace(
            self,
            rows=rows,
            classes=self.classes[at],
            groups=self.groups[at],
            soft_labels=soft_labels,
            descriptions=self.is_description[at],
            branches=None if self.branches is None else self.branches[at],
        )

    @property
    def labelled(self) -> "Examples":
        return self.where(self.classes >= 0)


class Scores(NamedTuple):
    values: Array  # rows × classes; their softmax (multi-label: sigmoid) is about the probabilities
    known: Array  # for each row, whether the model knows anything in it


class Terms(NamedTuple):
    """Scores as sums: each entry's value times its column's weights, and a constant."""

    entries: Sparse
    weights: Callable[[Array], Array]  # for some columns, their weight in each class
    ngrams: tuple[Sequence[Family], Vocabulary] | None  # what the columns are, unless they are those of `vector`
    word_scores: Callable[[list[list[str]]], Array] | None = None  # what the rows' words add besides: words × classes


class Kind:
    """A way to learn classes from rows."""

    settings: Settings
    default_recipe: ClassVar[str] = "norm | mask --remove | lower | seg"
    reads: tuple[str, ...] = ("text", "tokens")
    is_refitted: bool = True  # quick enough to cross-validate, and then to fit again on all rows
    is_fork_safe: bool = True  # whether worker processes can be forked once it has run
    works_in_one_thread: bool = True  # in a worker. If so, that thread's clock times it
    is_stochastic: bool = False  # whether the seed changes the score enough for a grid to try several
    uses_gpu: bool = False
    remembers_rows: bool = False  # whether later fits in the same process reuse its slow work on each row
    learns_soft_labels: ClassVar[bool] = False

    def __init__(self, kind: str, given: Mapping[str, Any]) -> None:
        self.kind = kind
        self.settings = settle(settings_class_of(type(self)), given, f"{kind} parameter")
        self.device = "auto"  # where to predict
        # Everything that `fit` learns, and all that the model file keeps of it.
        self.state: dict[str, Array] = {}

    @classmethod
    def options(cls) -> tuple[Option, ...]:
        return options_of(settings_class_of(cls))

    def parameters(self) -> dict[str, Any]:
        """The settings, as `--set` names them and the model file keeps them."""
        return asdict(self.settings)

    def fit(self, examples: Examples) -> None:
        """Learn, and fill in the settings that were left to the data."""
        raise NotImplementedError

    def scores(self, rows: Rows) -> Scores:
        raise NotImplementedError

    def check_state(self, state: State, class_count: int) -> None:
        """Refuse arrays from a file that `fit` could not have made."""
        raise NotImplementedError

    @classmethod
    def meaningless_settings(cls, labelling: Labelling, class_count: int) -> dict[str, str]:
        """Those that such data leaves without their meaning, each with when that is."""
        return {}

    def refuse_meaningless_settings(self, examples: Examples) -> None:
        for name, when in self.meaningless_settings(examples.labelling, examples.class_count).items():
            if getattr(self.settings, name) not in (0, getattr(type(self.settings), name)):
                raise UsageError(f"{self.kind} has no {name} {when}. Leave that setting out")

    def terms(self, rows: Rows) -> Terms | None:
        """Only linear kinds have them."""
        return None

    @property
    def feature_count(self) -> int:
        raise NotImplementedError

    def gpu_count(self, device: str) -> int:
        """How many GPUs runs of this kind could spread over, or 0 if they stay on the CPU."""
        return 0

    def rough_seconds(self, examples: Examples) -> float:
        """How long fitting takes, within a few times either way. Kinds that are always quick say 0."""
        return 0

    def encoding_seconds(self, examples: Examples) -> float:
        """Likewise, for what a kind that `remembers_rows` does only once."""
        return 0

    def is_slow(self, examples: Examples) -> bool:
        """Whether a fit is too long to repeat round after round, or to share a task with others."""
        return self.rough_seconds(examples) > _SLOW_SECONDS

    def warn_if_slow(self, examples: Examples, fits: int = 1) -> None:
        seconds = fits * self.rough_seconds(examples) + self.encoding_seconds(examples)
        if seconds > _WORTH_A_WARNING:
            time = duration(seconds)
            note(f"{self.kind} with these settings may take {time} on {len(examples):,} rows. linear takes seconds")

    def files_read(self) -> list[Path]:
        """The files and folders that `fit` reads, whose contents therefore decide its result."""
        return []

    def readable_files(self) -> dict[str, str]:
        """What `train` writes beside the model for people to read, by extension."""
        return {}
