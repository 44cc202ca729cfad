"""What a model file says of its model, and the check that it has this shape."""

import types
from typing import Any, Literal, NotRequired, TypedDict, Union, get_args, get_origin, get_type_hints, is_typeddict

from zhtk.core.errors import DamagedModelError
from zhtk.core.scores import Report


class StoredStep(TypedDict):
    step: str
    options: dict[str, Any]


class Fields(TypedDict):
    text: str | list[str] | None
    label: str | list[str] | None


class StoredCalibration(TypedDict):
    sharpness: float
    offset: float
    power: float


class Scoring(TypedDict):
    """How the scores in `valid` came about."""

    method: Literal["cross-validation", "holdout", "file", "none"]
    folds: NotRequired[int]
    reason: NotRequired[str]  # why there are none
    unscored_classes: NotRequired[list[str]]  # too small to hold rows out from


class Headline(TypedDict):
    macro_f1: float
    accuracy: float


# What unlabelled rows brought, by --semi (`method`, `kept`) or by a teacher (`kind`).
Help = TypedDict(
    "Help",
    {
        "method": NotRequired[str],
        "kind": NotRequired[str],
        "unlabelled": int,
        "without": NotRequired[Headline],
        "with": NotRequired[Headline],
        "kept": NotRequired[bool],
    },
)


class Baseline(Headline):
    """The score of always giving the most common answer."""

    labels: list[str]


class Training(TypedDict):
    rows: int
    class_rows: dict[str, int]
    seed: int
    refit: bool
    scoring: Scoring
    valid: Report | None
    baseline: NotRequired[Baseline]
    semi: NotRequired[Help]
    teacher: NotRequired[Help]


class Manifest(TypedDict):
    format: NotRequired[int]
    versions: dict[str, str]
    kind: str
    parameters: dict[str, Any]
    features: int
    labels: list[str | int | float | bool]
    labelling: Literal["one", "several", "any"]
    steps: str
    recipe: list[StoredStep]
    own_fields: list[Literal["tokens", "heads", "vector"]]
    fields: Fields
    label_sep: str | None
    calibration: StoredCalibration
    seen_divisors: list[int]
    training: Training


def check_shape(value: Any, shape: Any, name: str) -> None:
    """Raise `DamagedModelError` unless this part of a manifest has the type `shape`."""
    if not _fits(value, shape, name):
        raise DamagedModelError(f"its '{name}' is missing or malformed")


def _fits(value: Any, shape: Any, name: str) -> bool:
    origin, parts = get_origin(shape), get_args(shape)
    if is_typeddict(shape) and isinstance(value, dict):
        for key, part in get_type_hints(shape).items():
            if key in value or key in shape.__required_keys__:
                check_shape(value.get(key, ...), part, key)
        return True
    if origin in (Union, types.UnionType):
        return any(_fits(value, part, name) for part in parts)
    if origin is Literal:
        return value in parts
    if origin is list:
        return isinstance(value, list) and all(_fits(item, parts[0], name) for item in value)
    if origin is dict:
        return isinstance(value, dict) and all(_fits(item, parts[1], name) for item in value.values())
    return shape is Any or type(value) is shape or (shape is float and type(value) is int)
