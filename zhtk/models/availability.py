"""Tells which kinds of model can be trained on this computer without installing or downloading anything."""

from importlib.util import find_spec

from zhtk.models import KINDS, kind_class

_MODULES_OF_EXTRA = {"neural": ("torch", "transformers"), "vw": ("vowpalwabbit",)}
_PARSER_MODULES = ("spacy", "zh_core_web_sm")


def is_available_offline(name: str) -> bool:
    """Return whether all the packages and files that this kind needs by default are already here."""
    kind = kind_class(name)(name, {})
    modules = list(_MODULES_OF_EXTRA.get(KINDS[name].extra, ()))
    if "heads" in kind.input_fields:
        modules += _PARSER_MODULES
    return all(map(find_spec, modules)) and all(path.exists() for path in kind.files_read())
