"""What a model file says of its model, the check that it has this shape, and how older formats are brought to it."""

import types
from typing import Any, Literal, NotRequired, TypedDict, Union, get_args, get_origin, get_type_hints, is_typeddict

from zhtk.core.arrays import Array
from zhtk.core.errors import DamagedModelError
from zhtk.core.scores import Report

_EXACT = 2**64 - 1  # as a divisor, it leaves fingerprints whole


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


def migrated(manifest: dict[str, Any], arrays: dict[str, Array]) -> tuple[Manifest, dict[str, Array]]:
    """Checked, and in the current format."""
    if manifest["format"] == 1:
        manifest, arrays = _from_format_1(manifest, arrays)
    _check(manifest, Manifest, "manifest")
    checked: Any = manifest
    return checked, arrays


def _from_format_1(manifest: dict[str, Any], arrays: dict[str, Array]) -> tuple[dict[str, Any], dict[str, Array]]:
    for name in "calibration", "training":
        _check(manifest.get(name), dict[str, Any], name)
    calibration, training = dict(manifest["calibration"]), manifest["training"]
    added = {
        "labelling": "several" if calibration.pop("is_multilabel", False) else "one",
        "calibration": calibration,
        "seen_divisors": [_EXACT],
        "training": {"scoring": {"method": "holdout" if training.get("valid") else "none"}} | training,
    }
    return manifest | added, {"seen.0" if name == "trained_on" else name: array for name, array in arrays.items()}


def _check(value: Any, shape: Any, name: str) -> None:
    if not _fits(value, shape, name):
        raise DamagedModelError(f"its '{name}' is missing or malformed")


def _fits(value: Any, shape: Any, name: str) -> bool:
    origin, parts = get_origin(shape), get_args(shape)
    if is_typeddict(shape) and isinstance(value, dict):
        for key, part in get_type_hints(shape).items():
            if key in value or key in shape.__required_keys__:
                _check(value.get(key, ...), part, key)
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
