"""A trained model: its recipe, classifier and labels, from raw text to predictions."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import numpy as np

import zhtk
from zhtk.arrays import Array, is_among, nest, pack_json, unnest
from zhtk.errors import DataError, UsageError
from zhtk.features.vectors import Vectors
from zhtk.hashing import fingerprints
from zhtk.io.batch import ReadOptions
from zhtk.io.records import as_batch
from zhtk.labels import label_key
from zhtk.models import KINDS, file, kind_class
from zhtk.models.answers import write_answers
from zhtk.models.base import Classifier, Scores
from zhtk.models.calibration import Calibration
from zhtk.rows import Record, Rows, identifying_texts, original_texts
from zhtk.steps import step_class, step_entry
from zhtk.steps.lexicon import Lexicon
from zhtk.steps.recipe import Recipe

ROWS_AT_ONCE = 4096


@dataclass
class Model:
    classifier: Classifier
    recipe: Recipe
    labels: list[Any]  # as the training data wrote them
    own_fields: list[str] = field(default_factory=list)  # `tokens` or `vector`, if the user made them
    calibration: Calibration = field(default_factory=Calibration)
    fields: tuple[str | None, str | None] = (None, None)  # the training file's names for text and label
    label_sep: str | None = None  # and what stood between its labels
    words: Array = field(default_factory=lambda: pack_json([]))  # common ones, as features are kept only by hash
    trained_on: Array = field(default_factory=lambda: np.zeros(0, np.uint64))  # sorted fingerprints
    training: dict[str, Any] = field(default_factory=dict)  # rows, class sizes, seed and scores

    def __repr__(self) -> str:
        return f"<zhtk.Model {self.classifier.kind}, {len(self.labels)} classes, steps {str(self.recipe)!r}>"

    @property
    def valid(self) -> dict[str, Any] | None:
        """The scores on held-out rows, as `zhtk eval` gives them."""
        return self.training.get("valid")

    @property
    def is_multilabel(self) -> bool:
        return self.calibration.is_multilabel

    @property
    def uses_torch(self) -> bool:
        """It then uses all cores, or a GPU, by itself, and must not be forked."""
        return not self.classifier.is_cheap or any(step.uses_torch for step in self.recipe.steps)

    @property
    def class_names(self) -> list[str]:
        return [str(label_key(label)) for label in self.labels]

    def predict(
        self, items: str | Record | Iterable[str | Record], top: int = 0, threshold: float | None = None
    ) -> Any:
        """Records with `pred` and `score`, from raw texts or records. One text or record gives one record."""
        if isinstance(items, str | dict):
            return self.predict([items], top, threshold)[0]
        if top < 0 or not 0 <= (threshold or 0) <= 1:
            raise UsageError("top cannot be negative, and threshold is a probability from 0 to 1")
        records = as_batch(items, ReadOptions(remembered=self.fields)).records
        for start in range(0, len(records), ROWS_AT_ONCE):
            self.annotate(records[start : start + ROWS_AT_ONCE], top, threshold)
        return records

    def annotate(self, records: list[Record], top: int = 0, threshold: float | None = None) -> None:
        """Add the predictions to records, in place."""
        if records:
            self.answer(records, *self.probabilities(records), top, threshold)

    def answer(
        self, records: list[Record], probabilities: Array, known: Array, top: int = 0, threshold: float | None = None
    ) -> None:
        write_answers(records, probabilities, known, self.labels, self.is_multilabel, top, threshold)

    def probabilities(self, records: list[Record]) -> tuple[Array, Array]:
        """Rows × classes, and for each row whether the model knows anything in it."""
        values, known = self.scores(records)
        return self.calibration.probabilities(values), known

    def scores(self, records: list[Record]) -> Scores:
        return self.classifier.scores(self.prepare(records))

    def prepare(self, records: list[Record]) -> Rows:
        return replay(self.recipe, self.own_fields, records)

    def has_seen(self, records: list[Record]) -> Array:
        """For each record, whether its text was among the training rows."""
        return is_among(fingerprints(identifying_texts(records)), self.trained_on)

    def describe(self) -> dict[str, Any]:
        return {
            "kind": self.classifier.kind,
            "parameters": self.classifier.settings,
            "features": self.classifier.feature_count,
            "labels": self.labels,
            "steps": str(self.recipe),
            "recipe": [{"step": step.name, "options": step.values} for step in self.recipe.steps],
            "own_fields": self.own_fields,
            "fields": dict(zip(("text", "label"), self.fields, strict=True)),
            "label_sep": self.label_sep,
            "calibration": self.calibration._asdict(),
            "training": self.training,
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        versions = {"versions": {"zhtk": zhtk.__version__, "numpy": np.__version__}}
        lexicons = {lexicon.digest: lexicon.content for lexicon in self.recipe.lexicons}
        arrays = nest("classifier", self.classifier.state) | {"trained_on": self.trained_on, "words": self.words}
        for at, step in enumerate(self.recipe.steps):
            arrays |= nest(f"step{at}", step.state)
        file.write(os.fspath(path), file.Contents(versions | self.describe(), lexicons, arrays))


def replay(recipe: Recipe, own_fields: list[str], records: list[Record]) -> Rows:
    """Run a recipe from the original text, whatever was done to the records since."""
    for name in own_fields or ["text"]:
        if not all(name in record for record in records):
            source = f"your own {name}" if own_fields else name
            raise DataError(f"this model was trained on {source}, so each row needs '{name}', made the same way")
    texts, vectors = original_texts(records), None
    if "vector" in own_fields:
        vectors = Vectors.from_fields([record["vector"] for record in records], "the input")
    if "tokens" not in own_fields:
        return recipe.apply(Rows(texts, None, vectors))
    # Own tokens cannot be made again, so only the steps that they have not had are run.
    heads = [record["heads"] for record in records] if "heads" in own_fields else None
    editing = Recipe(takewhile(lambda step: not step.learns and not step_entry(step.name).makes, recipe.steps))
    rest = Recipe(step for step in recipe.steps[len(editing.steps) :] if not (heads and step.name == "seg"))
    tokens = [record["tokens"] for record in records]
    histories = [record.get("_steps", "") for record in records]
    for history in set(histories) if heads is None else ():
        at = [row for row, other in enumerate(histories) if other == history]
        undone = Recipe(recipe.after(history).steps[: -len(rest.steps) or None])
        for row, edited in zip(at, undone.apply(Rows(texts, tokens).take(at)).tokens or (), strict=True):
            tokens[row] = edited
    return rest.apply(Rows(texts, tokens, vectors, heads))


def load(path: str | os.PathLike[str], device: str = "auto") -> Model:
    """Open a model file. Nothing in it is run, and nothing outside it is read."""
    with file.reading(os.fspath(path)) as contents:
        model = restore(contents, os.fspath(path))
    model.classifier.device = device
    return model


def restore(contents: file.Contents, path: str) -> Model:
    manifest, lexicons, arrays = contents

    def find(reference: str) -> Lexicon:
        name, digest = reference.rsplit("@", 1)
        return Lexicon.from_content(name, lexicons[digest])

    if manifest["kind"] not in KINDS:
        raise DataError(f"{path} is a '{manifest['kind']}' model, which this zhtk does not have. Upgrade zhtk")
    classifier = kind_class(manifest["kind"])(manifest["kind"], manifest["parameters"])
    classifier.state = unnest("classifier", arrays)
    steps = [step_class(step["step"])(step["step"], step["options"], find) for step in manifest["recipe"]]
    for at, step in enumerate(steps):
        step.state = unnest(f"step{at}", arrays)
    return Model(
        classifier,
        Recipe(steps),
        manifest["labels"],
        manifest["own_fields"],
        Calibration(**manifest["calibration"]),
        (manifest["fields"]["text"], manifest["fields"]["label"]),
        manifest["label_sep"],
        arrays["words"],
        arrays["trained_on"],
        manifest["training"],
    )
