"""A trained model: its recipe, classifier and labels, from raw text to predictions."""

import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from zhtk.core.arrays import Array, nest
from zhtk.core.duplicates import fingerprints_of_rows
from zhtk.core.errors import DataError, UsageError
from zhtk.core.labels import class_name
from zhtk.core.rows import Record, Rows, original_texts
from zhtk.core.scores import Report
from zhtk.core.version import VERSION
from zhtk.io.batch import Columns, ReadOptions, as_stored
from zhtk.io.model_file import archive
from zhtk.io.records import as_batch
from zhtk.models.base import Kind, Scores
from zhtk.models.calibration import Calibration
from zhtk.models.labelling import Labelling
from zhtk.models.manifest import Manifest, Training
from zhtk.models.off_topic.detector import Profile
from zhtk.models.originals import required_fields, rows_from_originals
from zhtk.models.predictions import Answers, withdraw_garbled, write_predictions
from zhtk.models.seen import SeenTexts, cache_key_of
from zhtk.runtime.memory import without_collecting
from zhtk.runtime.parallel import ordered_map, spare_processes
from zhtk.steps.recipe import Recipe

ROWS_AT_ONCE = 4096
_PARTS_FOR_PROCESSES = 6


@dataclass
class Model:
    classifier: Kind
    recipe: Recipe
    labels: list[Any]  # as the training data wrote them
    labelling: Labelling
    own_fields: list[str]  # `tokens`, `heads` or `vector`, if the user made them
    calibration: Calibration
    columns: Columns  # of the training file
    words: Array  # common ones, as features are kept only by hash
    seen: SeenTexts
    training: Training
    profile: Profile | None = None  # None in format 1, and where the texts were too few

    def __repr__(self) -> str:
        return f"<zhtk.Model {self.classifier.kind}, {len(self.labels)} classes, steps {str(self.recipe)!r}>"

    @property
    def valid(self) -> Report | None:
        """The scores on rows that it was not fitted on, as `zhtk eval` gives them."""
        return self.training["valid"]

    @property
    def is_fork_safe(self) -> bool:
        """If not, it runs on PyTorch, which uses all cores or a GPU by itself."""
        return self.classifier.is_fork_safe and all(step.is_fork_safe for step in self.recipe.steps)

    @property
    def starts_from_text(self) -> bool:
        """Whether a text is all that it needs. If not, it was trained on fields that the user made."""
        return not self.own_fields

    @property
    def required_fields(self) -> tuple[str, ...]:
        """The fields that each record must have to get a prediction."""
        return required_fields(self.own_fields)

    @property
    def reads_tokens(self) -> bool:
        """Whether the rows that reach its classifier have tokens, from its recipe or from the user."""
        return self.recipe.makes("tokens") or "tokens" in self.own_fields

    @property
    def reads_own_vectors(self) -> bool:
        """Whether the user makes each row's vector."""
        return "vector" in self.own_fields

    @property
    def unexplainable_field(self) -> str | None:
        """The field that the user makes, and that zhtk cannot trace back to words, if there is one."""
        return next((name for name in ("vector", "heads") if name in self.own_fields), None)

    @property
    def class_names(self) -> list[str]:
        return [str(class_name(label)) for label in self.labels]

    @without_collecting()
    def predict(
        self, items: str | Record | Iterable[str | Record], top: int = 0, threshold: float | None = None
    ) -> Any:
        """Records with `pred` and `score`, from raw texts or records. One text or record gives one record."""
        if isinstance(items, str | dict):
            return self.predict([items], top, threshold)[0]
        if top < 0 or not 0 <= (threshold or 0) <= 1:
            raise UsageError("top cannot be negative, and threshold is a probability from 0 to 1")
        records = as_batch(items, ReadOptions(remembered=self.columns)).records
        starts = range(0, len(records), ROWS_AT_ONCE)
        jobs = spare_processes() if len(starts) > _PARTS_FOR_PROCESSES and self.is_fork_safe else 1
        for start, answers in zip(starts, ordered_map(partial(self._answers_from, records), starts, jobs), strict=True):
            self.write_predictions(records[start : start + ROWS_AT_ONCE], answers, top, threshold)
        withdraw_garbled(records, top)
        return records

    def _answers_from(self, records: list[Record], start: int) -> Answers:
        return self.answers(self.prepare(records[start : start + ROWS_AT_ONCE]))

    def add_predictions(self, records: list[Record], top: int = 0, threshold: float | None = None) -> None:
        """Add the predictions to records, in place."""
        if records:
            self.write_predictions(records, self.answers(self.prepare(records)), top, threshold)

    def write_predictions(
        self, records: list[Record], answers: Answers, top: int = 0, threshold: float | None = None
    ) -> None:
        write_predictions(records, answers, self.labels, self.labelling, top, threshold)

    def probabilities(self, records: list[Record]) -> tuple[Array, Array]:
        """Rows × classes, if each row is of some class, and whether the model knows anything in it."""
        values, known = self._scores(self.prepare(records))
        return self.labelling.probabilities(values, self.calibration), known

    def answers(self, rows: Rows, scores: Scores | None = None) -> Answers:
        """For prepared rows."""
        values, known = scores or self._scores(rows)
        ceilings = self.profile.ceilings(rows) if self.profile else np.ones(len(rows))
        return Answers(self.labelling.probabilities(values, self.calibration), known, ceilings)

    def _scores(self, rows: Rows) -> Scores:
        scores = self.classifier.scores(rows)
        if not np.isfinite(scores.values).all():
            raise DataError("the model's scores are not numbers: its weights, or the rows' vectors, are far too large")
        return scores

    def prepare(self, records: list[Record], steps: Recipe | None = None) -> Rows:
        """Return the records as rows after the recipe, or after `steps` if only its first steps are wanted."""
        return rows_from_originals(self.recipe if steps is None else steps, self.own_fields, records)

    def fingerprints_after_steps(self, records: list[Record], prepared: Rows) -> Array:
        """Return the fingerprint of each record as training finds copies: after the steps that learn nothing."""
        editing, _, learning = self.recipe.phases()
        if learning.steps and "tokens" not in self.own_fields:
            prepared = editing.apply(Rows(original_texts(records)))
        return fingerprints_of_rows(prepared)

    def manifest(self) -> Manifest:
        names: Any = self.labelling.name, self.own_fields
        sharpness, offset, power = self.calibration
        return {
            "versions": {"zhtk": VERSION, "numpy": np.__version__} | _tokenizer_versions(),
            "kind": self.classifier.kind,
            "parameters": self.classifier.parameters(),
            "features": self.classifier.feature_count,
            "labels": self.labels,
            "labelling": names[0],
            "steps": str(self.recipe),
            "recipe": [{"step": step.name, "options": asdict(step.settings)} for step in self.recipe.steps],
            "own_fields": names[1],
            "fields": {"text": as_stored(self.columns.text), "label": as_stored(self.columns.label)},
            "label_sep": self.columns.label_sep,
            "calibration": {"sharpness": sharpness, "offset": offset, "power": power},
            "seen_divisors": [divisor for divisor, _ in self.seen.remainders],
            "training": self.training,
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        lexicons = {lexicon.digest: lexicon.content for lexicon in self.recipe.lexicons}
        arrays = nest("classifier", self.classifier.state) | {"words": self.words}
        arrays |= {f"seen.{at}": remainders for at, (_, remainders) in enumerate(self.seen.remainders)}
        arrays |= nest("profile", self.profile.to_state()) if self.profile else {}
        for at, step in enumerate(self.recipe.steps):
            arrays |= nest(f"step{at}", step.state)
        archive.write(os.fspath(path), archive.Contents(dict(self.manifest()), lexicons, arrays))
        self.seen.keep_in_cache(cache_key_of(str(self.recipe), arrays))


@cache
def _tokenizer_versions() -> dict[str, str]:
    """Their dictionaries decide the tokens."""
    from importlib.metadata import version

    return {name: version(name) for name in ("rjieba", "jieba", "opencc")}
