"""A trained model: its recipe, classifier and labels, from raw text to predictions."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np

import zhtk
from zhtk.arrays import Array, nest, unnest
from zhtk.errors import DamagedModelError, DataError, UsageError
from zhtk.features.state import State, require
from zhtk.features.vectors import Vectors
from zhtk.io.batch import Columns, ReadOptions
from zhtk.io.records import as_batch
from zhtk.labels import class_name
from zhtk.models import KINDS, file, kind_class
from zhtk.models.answers import write_answers
from zhtk.models.base import Classifier, Scores
from zhtk.models.calibration import Calibration
from zhtk.models.labelling import LABELLINGS, Labelling
from zhtk.models.manifest import Manifest, Training, migrated
from zhtk.models.seen import SeenTexts
from zhtk.rows import Record, Rows, original_texts
from zhtk.scores import Report
from zhtk.steps import step_class, step_entry
from zhtk.steps.cache import digest_of
from zhtk.steps.lexicon import Lexicon
from zhtk.steps.recipe import Recipe

ROWS_AT_ONCE = 4096


@dataclass
class Model:
    classifier: Classifier
    recipe: Recipe
    labels: list[Any]  # as the training data wrote them
    labelling: Labelling
    own_fields: list[str]  # `tokens`, `heads` or `vector`, if the user made them
    calibration: Calibration
    columns: Columns  # of the training file
    words: Array  # common ones, as features are kept only by hash
    seen: SeenTexts
    training: Training

    def __repr__(self) -> str:
        return f"<zhtk.Model {self.classifier.kind}, {len(self.labels)} classes, steps {str(self.recipe)!r}>"

    @property
    def valid(self) -> Report | None:
        """The scores on rows that it was not fitted on, as `zhtk eval` gives them."""
        return self.training["valid"]

    @property
    def uses_torch(self) -> bool:
        """It then uses all cores, or a GPU, by itself, and must not be forked."""
        return not self.classifier.is_cheap or any(step.uses_torch for step in self.recipe.steps)

    @property
    def class_names(self) -> list[str]:
        return [str(class_name(label)) for label in self.labels]

    def predict(
        self, items: str | Record | Iterable[str | Record], top: int = 0, threshold: float | None = None
    ) -> Any:
        """Records with `pred` and `score`, from raw texts or records. One text or record gives one record."""
        if isinstance(items, str | dict):
            return self.predict([items], top, threshold)[0]
        if top < 0 or not 0 <= (threshold or 0) <= 1:
            raise UsageError("top cannot be negative, and threshold is a probability from 0 to 1")
        records = as_batch(items, ReadOptions(remembered=self.columns)).records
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
        write_answers(records, probabilities, known, self.labels, self.labelling, top, threshold)

    def probabilities(self, records: list[Record]) -> tuple[Array, Array]:
        """Rows × classes, and for each row whether the model knows anything in it."""
        values, known = self.scores(records)
        return self.labelling.probabilities(values, self.calibration), known

    def scores(self, records: list[Record]) -> Scores:
        scores = self.classifier.scores(self.prepare(records))
        if not np.isfinite(scores.values).all():
            raise DataError("the model's scores are not numbers: its weights, or the rows' vectors, are far too large")
        return scores

    def prepare(self, records: list[Record]) -> Rows:
        return replay(self.recipe, self.own_fields, records)

    def manifest(self) -> Manifest:
        names: Any = self.labelling.name, self.own_fields
        sharpness, offset, power = self.calibration
        return {
            "versions": {"zhtk": zhtk.__version__, "numpy": np.__version__},
            "kind": self.classifier.kind,
            "parameters": self.classifier.settings,
            "features": self.classifier.feature_count,
            "labels": self.labels,
            "labelling": names[0],
            "steps": str(self.recipe),
            "recipe": [{"step": step.name, "options": step.values} for step in self.recipe.steps],
            "own_fields": names[1],
            "fields": {"text": self.columns.text, "label": self.columns.label},
            "label_sep": self.columns.label_sep,
            "calibration": {"sharpness": sharpness, "offset": offset, "power": power},
            "seen_divisors": [divisor for divisor, _ in self.seen.remainders],
            "training": self.training,
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        lexicons = {lexicon.digest: lexicon.content for lexicon in self.recipe.lexicons}
        arrays = nest("classifier", self.classifier.state) | {"words": self.words}
        arrays |= {f"seen.{at}": remainders for at, (_, remainders) in enumerate(self.seen.remainders)}
        for at, step in enumerate(self.recipe.steps):
            arrays |= nest(f"step{at}", step.state)
        file.write(os.fspath(path), file.Contents(dict(self.manifest()), lexicons, arrays))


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
    model = restore(file.read(os.fspath(path)), os.fspath(path))
    model.classifier.device = device
    return model


def restore(contents: file.Contents, path: str) -> Model:
    try:
        manifest, arrays = migrated(contents.manifest, contents.arrays)
        if manifest["kind"] not in KINDS:
            raise DataError(f"{path} is a '{manifest['kind']}' model, which this zhtk does not have. Upgrade zhtk")
        return _restore(manifest, contents.lexicons, State(arrays))
    except (DamagedModelError, UsageError) as error:
        raise file.damaged(path, error) from None


def _restore(manifest: Manifest, lexicons: dict[str, str], state: State) -> Model:
    names = list(map(class_name, manifest["labels"]))
    require(len(set(names) - {None}) == len(names) > 1, "its labels are blank, repeated or too few")
    classifier = kind_class(manifest["kind"])(manifest["kind"], manifest["parameters"])
    classifier.state = unnest("classifier", state.arrays)
    classifier.check_state(state.part("classifier"), len(names))
    sharpness, offset, power = (float(manifest["calibration"][name]) for name in ("sharpness", "offset", "power"))
    require(0 < sharpness < 1e6 and abs(offset) < 1e6 and 0 < power < 100, "its calibration is out of range")
    divisors = manifest["seen_divisors"]
    seen = [(divisor, state.array(f"seen.{at}", "u", None)) for at, divisor in enumerate(divisors)]
    require(all(len(remainders) < divisor < 2**64 for divisor, remainders in seen), "its fingerprints do not fit")
    require("zhtk" in manifest["versions"] and manifest["training"]["rows"] >= 0, "its history is missing")
    state.words("words")
    return Model(
        classifier,
        _restore_recipe(manifest, lexicons, state),
        manifest["labels"],
        LABELLINGS[manifest["labelling"]],
        list(manifest["own_fields"]),
        Calibration(sharpness, offset, power),
        Columns(manifest["fields"]["text"], manifest["fields"]["label"], manifest["label_sep"]),
        state.arrays["words"],
        SeenTexts(tuple(seen)),
        manifest["training"],
    )


def _restore_recipe(manifest: Manifest, lexicons: dict[str, str], state: State) -> Recipe:
    def find(reference: str) -> Lexicon:
        name, _, digest = reference.rpartition("@")
        require(digest_of(lexicons.get(digest, "").encode()) == digest, f"it lacks the lexicon {reference}")
        try:
            return Lexicon.from_content(name, lexicons[digest])
        except ValueError:
            raise DamagedModelError(f"the lexicon {reference} cannot be read") from None

    steps = [step_class(entry["step"])(entry["step"], entry["options"], find) for entry in manifest["recipe"]]
    for at, step in enumerate(steps):
        step.state = unnest(f"step{at}", state.arrays)
        step.check_state(state.part(f"step{at}"))
    return Recipe(steps)
