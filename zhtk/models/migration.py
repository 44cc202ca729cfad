"""Converts an older model file to the current format as it is loaded, so that no other code needs to know of it.

To add format 4, write `_from_format_3` and add it to `_CONVERTERS`.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from zhtk.core.arrays import Array
from zhtk.io.model_file.archive import FORMAT
from zhtk.io.model_file.state import State
from zhtk.models.manifest import Manifest, check_shape

_RawManifest = dict[str, Any]
_Arrays = dict[str, Array]

_WHOLE_FINGERPRINTS = 2**64 - 1  # as a divisor, it leaves fingerprints whole


def migrated(manifest: _RawManifest, arrays: _Arrays) -> tuple[Manifest, _Arrays]:
    """Return a file's manifest and arrays in the current format, and check the manifest's shape."""
    for number in range(manifest["format"], FORMAT):
        manifest, arrays = _CONVERTERS[number](manifest, arrays)
    check_shape(manifest, Manifest, "manifest")
    return cast(Manifest, manifest), arrays


def _from_format_1(manifest: _RawManifest, arrays: _Arrays) -> tuple[_RawManifest, _Arrays]:
    """Return a file of format 1 in format 2.

    Format 1 kept the multi-label flag in `calibration`, was always scored on a holdout, and kept the training rows'
    whole fingerprints in `trained_on`.
    """
    for name in "calibration", "training":
        check_shape(manifest.get(name), dict[str, Any], name)
    calibration, training = dict(manifest["calibration"]), manifest["training"]
    is_multilabel = calibration.pop("is_multilabel", False)
    added = {
        "labelling": "several" if is_multilabel else "one",
        "calibration": calibration,
        "seen_divisors": [_WHOLE_FINGERPRINTS],
        "training": {"scoring": {"method": "holdout" if training.get("valid") else "none"}} | training,
    }
    return manifest | added, {"seen.0" if name == "trained_on" else name: array for name, array in arrays.items()}


def _from_format_2(manifest: _RawManifest, arrays: _Arrays) -> tuple[_RawManifest, _Arrays]:
    """Return a file of format 2 in format 3, whose other additions are optional."""
    return manifest, _with_linear_weights(arrays)


# For each older format, the function that converts it to the next one.
_CONVERTERS: dict[int, Callable[[_RawManifest, _Arrays], tuple[_RawManifest, _Arrays]]] = {
    1: _from_format_1,
    2: _from_format_2,
}


def _with_linear_weights(arrays: _Arrays) -> _Arrays:
    """Replace the `squares` of each `linear` model, also inside an ensemble or a blend, by its `weights`.

    Such a model was fitted on whether each n-gram occurs, not on how often, so it is flagged with `ignores_repeats`.
    """
    converted = dict(arrays)
    for name in arrays:
        prefix, _, suffix = name.rpartition(".")
        # A network's embedding table also has `squares`, but no `keys` beside them.
        if suffix == "squares" and f"{prefix}.keys" in arrays:
            squares = State(arrays).numbers(name, None, min_value=0)
            del converted[name]
            # In 64 bits, squaring these gives back exactly the 32-bit numbers of the file.
            converted[f"{prefix}.weights"] = np.sqrt(squares, dtype=np.float64)
            converted[f"{prefix}.ignores_repeats"] = np.ones(1, np.int8)
    return converted
