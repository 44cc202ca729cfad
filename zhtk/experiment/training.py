"""One training run: split, fit, score, calibrate, and fit again on all rows."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from zhtk.arrays import Array
from zhtk.errors import DataError, UsageError
from zhtk.experiment.dataset import Dataset, gather
from zhtk.experiment.evaluation import Tally
from zhtk.io.batch import ReadOptions
from zhtk.io.records import as_batch
from zhtk.labels import label_keys
from zhtk.models import DEFAULT_KIND, kind_class
from zhtk.models.base import Classifier, Examples, Scores
from zhtk.models.calibration import fit_sharpness
from zhtk.models.model import Model
from zhtk.notes import note, progress
from zhtk.rows import Record
from zhtk.splits import split
from zhtk.steps.cache import NotCachedError
from zhtk.steps.recipe import Recipe, advise_steps, check_order

DEFAULT_HOLDOUT = 0.1


@dataclass
class Plan:
    """What to train. Making one checks it, before any row is read."""

    kind: str = DEFAULT_KIND
    steps: Recipe | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    holdout: float = DEFAULT_HOLDOUT
    seed: int = 0
    device: str = "auto"

    def __post_init__(self) -> None:
        if not 0 <= self.holdout < 1 or not 0 <= self.seed < 2**32:
            raise UsageError("holdout is a share from 0 to below 1, and seed a whole number from 0 to 4294967295")
        if self.device not in ("auto", "cpu") and not self.new_classifier().uses_gpu:
            raise UsageError(f"{self.kind} trains on the CPU only, so the device must be auto or cpu")
        self.new_classifier()

    def new_classifier(self) -> Classifier:
        return kind_class(self.kind)(self.kind, self.settings)

    def added_steps(self, data: Dataset) -> Recipe:
        """The steps still to run on the data set's rows."""
        steps = self.steps
        if steps is None and not (data.recipe.steps or data.pending.steps or data.own_fields):
            steps = Recipe(kind_class(self.kind).default_recipe)
            note(f"the rows have no steps, so {self.kind} uses its default: --steps '{steps}'")
        added = data.pending + (steps or Recipe())
        check_order(data.recipe.names + added.names, data.own_fields, len(added.steps))
        check_vectors(self.new_classifier(), "vector" in data.own_fields or added.makes("vector"))
        return added


def check_vectors(classifier: Classifier, has_vectors: bool) -> None:
    if has_vectors and "vector" not in classifier.reads:
        raise UsageError(f"{classifier.kind} makes its own features and cannot use a vector. Drop it, or use svm")


def fit_steps(steps: Recipe, examples: Examples) -> tuple[Recipe, Examples]:
    fitted = steps.unfitted()
    try:
        return fitted, replace(examples, rows=fitted.apply(examples.rows, examples.classes))
    except NotCachedError as error:
        raise advise_steps(error, str(steps)) from None


def train(
    records: Iterable[Record],
    model: str = DEFAULT_KIND,
    *,
    steps: str | Recipe | None = None,
    settings: Mapping[str, Any] | None = None,
    valid: Iterable[Record] | None = None,
    holdout: float = DEFAULT_HOLDOUT,
    seed: int = 0,
    device: str = "auto",
    text_field: str | None = None,
    label_field: str | None = None,
) -> Model:
    """Train on records with `text` and `label`, as `zhtk train` does. `settings` is its `--set`."""
    plan = Plan(
        model, steps if isinstance(steps, Recipe | None) else Recipe(steps), settings or {}, holdout, seed, device
    )
    options = ReadOptions(text_field=text_field, label_field=label_field, needs_labels=True)
    return run(plan, gather([as_batch(records, options)]), None if valid is None else as_batch(valid, options).records)


def run(plan: Plan, data: Dataset, given: list[Record] | None = None) -> Model:
    """`given` are rows to score on, in place of a holdout."""
    editing, learning = plan.added_steps(data).split_at_learning()
    progress("running the steps")
    examples = data.examples(editing.apply(data.rows), plan.seed, plan.device)
    model = Model(plan.new_classifier(), data.recipe, data.labels, data.own_fields, fields=data.fields)

    def fit(part: Examples) -> Recipe:
        fitted, part = fit_steps(learning, part)
        model.classifier, model.recipe = plan.new_classifier(), data.recipe + editing + fitted
        model.classifier.fit(part)
        model.trained_on = np.sort(part.groups)
        return fitted

    held = _held_out(data, plan) if given is None else np.zeros(len(data), bool)
    is_refit = bool(held.any()) and model.classifier.is_cheap
    model.classifier.warn_if_slow(examples, 1 + is_refit)
    report = None
    if held.any():
        scored = examples.where(held)
        rows = fit(examples.where(~held)).apply(scored.rows)
        true = [data.class_names[at] for at in scored.classes.tolist()]
        report = _validate(model, model.classifier.scores(rows), true, Tally())
    if is_refit or not held.any():
        fit(examples)
    if given is not None:
        report = _validate_records(model, given)
    sizes = dict(zip(data.class_names, np.bincount(data.classes).tolist(), strict=True))
    model.training = {"rows": len(data), "class_rows": sizes, "seed": plan.seed, "refit": is_refit, "valid": report}
    return model


def _held_out(data: Dataset, plan: Plan) -> Array:
    if not plan.holdout:
        return np.zeros(len(data), bool)
    held: Array = split(data.classes, data.groups, [1 - plan.holdout, plan.holdout], plan.seed) == 1
    if not held.any():
        note("there are too few distinct rows to hold any out, so the model is not scored")
    return held


def _validate_records(model: Model, records: list[Record]) -> dict[str, Any]:
    keys = label_keys([record.get("label") for record in records])
    labelled = [record for record, key in zip(records, keys, strict=True) if key]
    if not labelled:
        raise DataError("the validation rows have no labels")
    tally = Tally(unlabelled=keys.count(None), overlap=int(model.has_seen(labelled).sum()))
    return _validate(model, model.scores(labelled), list(filter(None, keys)), tally)


def _validate(model: Model, scores: Scores, true: list[str], tally: Tally) -> dict[str, Any]:
    """Score held-out rows, and calibrate the model on them. Calibration changes no prediction."""
    names = model.class_names
    best = zip(scores.values.argmax(axis=1).tolist(), scores.known.tolist(), strict=True)
    tally.pairs = Counter(zip(true, [names[at] if known else None for at, known in best], strict=True))
    number = {name: position for position, name in enumerate(names)}
    classes = np.array([number.get(name, -1) for name in true])
    usable = scores.known & (classes >= 0)
    model.sharpness = fit_sharpness(scores.values[usable], classes[usable])
    return tally.report(model)
