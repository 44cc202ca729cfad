"""Clean and classify Chinese short text: `read`, `Recipe`, `train`, `load` and `Classifier`."""

from typing import TYPE_CHECKING, Any

from zhtk.errors import DataError, UsageError, ZhtkError
from zhtk.lazy import resolve

if TYPE_CHECKING:
    from zhtk.experiment.estimator import Classifier
    from zhtk.experiment.training import train
    from zhtk.io.reader import read
    from zhtk.models.model import Model, load
    from zhtk.steps.recipe import Recipe

__version__ = "0.1.0"
__all__ = ["Classifier", "DataError", "Model", "Recipe", "UsageError", "ZhtkError", "load", "read", "train"]

# Every command imports this package, and most need none of these.
_LAZY = {
    "Classifier": "experiment.estimator",
    "Model": "models.model",
    "Recipe": "steps.recipe",
    "load": "models.model",
    "read": "io.reader",
    "train": "experiment.training",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'zhtk' has no attribute {name!r}")
    return resolve(f"{_LAZY[name]}:{name}")
