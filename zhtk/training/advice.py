"""Suggests a kind of model that would probably score better."""

import re

import numpy as np

from zhtk.core.han import HAN
from zhtk.models import DEFAULT_KIND
from zhtk.models.model import Model
from zhtk.training.dataset import Dataset

# Training rows, and the mean gain in points on seven data sets: docs/benchmarks.md.
_ROWS, _GAINS = (100, 200, 500, 1000), (9, 7, 5, 3)
_NEARLY_PERFECT = 0.9
_SAMPLE = 200  # rows that are read to tell whether the text is Chinese


def wordvec_advice(model: Model, data: Dataset) -> str | None:
    """Return a hint to try `wordvec`, if `linear` was trained on few Chinese rows and could do better."""
    rows, text = model.training["rows"], "".join(data.original_texts[:_SAMPLE])
    is_chinese = 3 * len(re.findall(f"[{HAN}]", text)) > len(text)
    has_room = model.valid is not None and model.valid["macro_f1"] < _NEARLY_PERFECT
    if model.classifier.kind != DEFAULT_KIND or not 0 < rows <= _ROWS[-1] or not is_chinese or not has_room:
        return None
    gain = np.interp(np.log(rows), np.log(_ROWS), _GAINS)
    return f"with so few rows, --model wordvec would likely add about {gain:.0f} points: more on topics, less on jargon"
