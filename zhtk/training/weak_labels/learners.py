"""Builds the learners that a training run compares: from the labels alone, and with the unlabelled rows too."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from zhtk.runtime.notes import note
from zhtk.training.plan import Plan, Prepared
from zhtk.training.trials import Learner
from zhtk.training.weak_labels import semi
from zhtk.training.weak_labels.descriptions import descriptions_of
from zhtk.training.weak_labels.teacher import teach
from zhtk.training.weak_labels.zero_shot import label_by_descriptions


class Learners(NamedTuple):
    """Holds the one or two learners of a training run."""

    supervised: Learner
    with_unlabelled: Learner | None  # if --semi or --teacher asks for one


def build_learners(plan: Plan, prepared: Prepared) -> Learners:
    """Return a learner from the labels and, if `--semi` or `--teacher` is given, one from all the rows."""
    data = prepared.data
    descriptions = descriptions_of(plan.classes, data, data.recipe + prepared.fixed_steps) if plan.classes else None
    supervised = Learner(plan.new_classifier, prepared.learning_steps, prepared.examples, descriptions=descriptions)
    has_unlabelled_rows = (data.is_unlabelled & ~data.is_extra).any()
    if plan.teacher:
        taught = teach(plan.teacher, prepared.examples, data.originals, ~data.is_extra)
        return Learners(supervised, replace(supervised, examples=taught))
    if plan.semi and has_unlabelled_rows:
        return Learners(supervised, replace(supervised, guess_labels=partial(semi.label_rest, plan)))
    if plan.semi:
        note("every row has a label, so --semi has nothing to add")
    elif descriptions and has_unlabelled_rows and (data.classes < 0).all():
        supervised = replace(supervised, guess_labels=partial(label_by_descriptions, plan))
    return Learners(supervised, None)
