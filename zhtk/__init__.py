"""Clean and classify Chinese short text: `read`, `Recipe`, `train`, `load` and `Classifier`."""

# Every command starts here, before it can handle Ctrl-C, so not even `typing` is imported.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from zhtk.errors import DataError, UsageError, ZhtkError
    from zhtk.experiment.estimator import Classifier
    from zhtk.experiment.training import train
    from zhtk.io.reader import read
    from zhtk.models.model import Model, load
    from zhtk.steps.recipe import Recipe

__version__ = "0.2.0"
__all__ = ["Classifier", "DataError", "Model", "Recipe", "UsageError", "ZhtkError", "load", "read", "train"]

_MODULES = {
    "Classifier": "experiment.estimator",
    "DataError": "errors",
    "Model": "models.model",
    "Recipe": "steps.recipe",
    "UsageError": "errors",
    "ZhtkError": "errors",
    "load": "models.model",
    "read": "io.reader",
    "train": "experiment.training",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'zhtk' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"zhtk.{_MODULES[name]}"), name)
