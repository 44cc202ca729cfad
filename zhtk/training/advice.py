"""Suggests `--model auto` where it is worth a try. The hint promises no gain, because none was measured."""

import re

from zhtk.core.han import HAN
from zhtk.models import DEFAULT_KIND
from zhtk.models.model import Model
from zhtk.training.dataset import Dataset

_MAX_ROWS = 1000  # pretrained knowledge matters less with more rows than this
_NEARLY_PERFECT = 0.9  # a macro-F1 that needs no advice
_SAMPLE = 200  # rows that are read to tell whether the text is Chinese


def auto_hint(model: Model, data: Dataset) -> str | None:
    """Return a hint to try `--model auto`, if `linear` was trained on few Chinese rows and has room to improve."""
    rows, text = model.training["rows"], "".join(data.original_texts[:_SAMPLE])
    is_chinese = 3 * len(re.findall(f"[{HAN}]", text)) > len(text)
    has_room = model.valid is not None and model.valid["macro_f1"] < _NEARLY_PERFECT
    if model.classifier.kind != DEFAULT_KIND or not 0 < rows <= _MAX_ROWS or not is_chinese or not has_room:
        return None
    return "to see whether a pretrained model does better on these rows, try --model auto"
