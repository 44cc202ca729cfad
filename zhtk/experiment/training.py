"""One training run: split, fit, score, calibrate, and fit again on all rows."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from zhtk.arrays import Array
from zhtk.errors import DataError, UsageError
from zhtk.experiment.dataset import Dataset, gather
from zhtk.experiment.evaluation import Tally
from zhtk.hashing import fingerprints
from zhtk.io.batch import ReadOptions
from zhtk.io.records import as_batch
from zhtk.labels import label_keys
from zhtk.lazy import resolve
from zhtk.models import DEFAULT_KIND, KINDS, kind_class
from zhtk.models.base import Classifier, Examples
from zhtk.models.calibration import fit_sharpness
from zhtk.models.model import Model, replay
from zhtk.notes import note, progress
from zhtk.rows import Record, identifying_texts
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
    resume: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.holdout < 1 or not 0 <= self.seed < 2**32:
            raise UsageError("holdout is a share from 0 to below 1, and seed a whole number from 0 to 4294967295")
        if self.device not in ("auto", "cpu") and not self.new_classifier().uses_gpu:
            raise UsageError(f"{self.kind} trains on the CPU only, so the device must be auto or cpu")
        if KINDS[self.new_classifier().kind].extra == "neural" or self.device not in ("auto", "cpu"):
            resolve("models.neural.devices:choose")(self.device)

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
    resume: bool = False,
    text_field: str | None = None,
    label_field: str | None = None,
) -> Model:
    """Train on records with `text` and `label`, as `zhtk train` does. `settings` is its `--set`."""
    plan = Plan(
        model,
        steps if isinstance(steps, Recipe | None) else Recipe(steps),
        settings or {},
        holdout,
        seed,
        device,
        resume,
    )
    options = ReadOptions(text_field=text_field, label_field=label_field, needs_labels=True)
    return run(plan, gather([as_batch(records, options)]), None if valid is None else as_batch(valid, options).records)


def run(plan: Plan, data: Dataset, given: list[Record] | None = None) -> Model:
    """`given` are rows to score on, in place of a holdout."""
    editing, learning = plan.added_steps(data).split_at_learning()
    progress("running the steps")
    examples = data.examples(editing.apply(data.rows), plan.seed, plan.device)
    model = Model(plan.new_classifier(), data.recipe, data.labels, data.own_fields, fields=data.fields)

    examples = replace(examples, resume=plan.resume)

    def fit(part: Examples, scored: Examples | None) -> Examples | None:
        """Gives the scored rows as the fitted steps leave them."""
        fitted, part = fit_steps(learning, part)
        scored = scored and replace(scored, rows=fitted.apply(scored.rows))
        model.classifier, model.recipe = plan.new_classifier(), data.recipe + editing + fitted
        model.classifier.fit(replace(part, valid=scored and scored.where(scored.classes < len(data.labels))))
        model.trained_on = np.sort(part.groups)
        return scored

    tally = Tally()
    scored: Examples | None
    if given is not None:
        train_on, scored = examples, examples_to_score(given, data, data.recipe + editing, "validation")
        tally = Tally(unlabelled=len(given) - len(scored), overlap=int(np.isin(scored.groups, data.groups).sum()))
    else:
        held = _held_out(data, plan)
        train_on, scored = (examples.where(~held), examples.where(held)) if held.any() else (examples, None)
    is_refit = train_on is not examples and model.classifier.is_cheap
    model.classifier.warn_if_slow(examples, 1 + is_refit)
    ready = fit(train_on, scored)
    report = _validate(model, ready, tally) if ready else None
    if is_refit:
        fit(examples, None)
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


def examples_to_score(
    records: list[Record], data: Dataset, recipe: Recipe, what: str, names: Sequence[str] = ()
) -> Examples:
    """The labelled rows of another file. Labels that training never saw are numbered after its classes."""
    keys = label_keys([record.get("label") for record in records])
    labelled = [record for record, key in zip(records, keys, strict=True) if key]
    if not labelled:
        raise DataError(f"the {what} rows have no labels")
    known = list(names or data.class_names)
    known += sorted(set(filter(None, keys)).difference(known))
    number = {name: at for at, name in enumerate(known)}
    classes = np.array([number[key] for key in keys if key])
    return Examples(
        replay(recipe, data.own_fields, labelled), classes, known, fingerprints(identifying_texts(labelled))
    )


def _validate(model: Model, scored: Examples, tally: Tally) -> dict[str, Any]:
    """Score held-out rows, and calibrate the model on them. Calibration changes no prediction."""
    (values, known), names = model.classifier.scores(scored.rows), scored.class_names
    guesses = [
        names[at] if is_known else None for at, is_known in zip(values.argmax(axis=1).tolist(), known, strict=True)
    ]
    tally.pairs = Counter(zip(map(names.__getitem__, scored.classes.tolist()), guesses, strict=True))
    model.sharpness = fit_sharpness(values[known], scored.classes[known])
    return tally.report(model)
