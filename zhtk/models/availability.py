"""Which kinds can train on this machine as it is, with no install and no download."""

from importlib.util import find_spec

from zhtk.models import KINDS, kind_class

_MODULES = {"neural": ("torch", "transformers"), "vw": ("vowpalwabbit",)}
_PARSER = ("spacy", "zh_core_web_sm")


def is_at_hand(name: str) -> bool:
    kind = kind_class(name)(name, {})
    modules = [*_MODULES.get(KINDS[name].extra, ()), *_PARSER * ("heads" in kind.reads)]
    return all(map(find_spec, modules)) and all(path.exists() for path in kind.files_read())
