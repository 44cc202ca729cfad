"""The table of model kinds. A new kind is one file and one row here."""

from typing import TYPE_CHECKING, NamedTuple

from zhtk.errors import unknown
from zhtk.lazy import resolve

if TYPE_CHECKING:
    from zhtk.models.base import Classifier


class KindEntry(NamedTuple):
    target: str
    summary: str
    extra: str = ""  # the extra that it needs


DEFAULT_KIND = "linear"
KINDS = {
    "linear": KindEntry("classical.linear:Linear", "linear SVM and naive Bayes over characters and words"),
    "fasttext": KindEntry("classical.fasttext:FastText", "Joulin et al.'s averaged n-gram embeddings"),
}


def kind_class(name: str) -> "type[Classifier]":
    if name not in KINDS:
        raise unknown("model kind", name, KINDS)
    found: type[Classifier] = resolve(f"models.{KINDS[name].target}")
    return found
