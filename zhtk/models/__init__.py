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
    "lr": KindEntry("classical.lr:LogisticRegression", "multinomial logistic regression"),
    "svm": KindEntry("classical.svm:Svm", "support vector machine, linear or with a kernel"),
    "nb": KindEntry("classical.nb:NaiveBayes", "multinomial, complement or Bernoulli naive Bayes"),
    "rf": KindEntry("classical.trees:RandomForest", "random forest"),
    "tree": KindEntry("classical.trees:Tree", "one decision tree"),
    "knn": KindEntry("classical.knn:Neighbours", "nearest neighbours by cosine"),
    "sgnb": KindEntry("classical.sgnb:SparseGenerative", "sparse generative naive Bayes"),
    "dmnb": KindEntry("classical.dmnb:DiscriminativeBayes", "discriminative multinomial naive Bayes"),
    "vw": KindEntry("classical.vw:VowpalWabbit", "Vowpal Wabbit's online linear learner", extra="vw"),
    "rules": KindEntry("classical.rules:Rules", "keyword rules that you can read and edit"),
    "ensemble": KindEntry("ensemble:Ensemble", "a vote or a stack of other kinds, optionally behind rules"),
}


def kind_class(name: str) -> "type[Classifier]":
    if name not in KINDS:
        raise unknown("model kind", name, KINDS)
    found: type[Classifier] = resolve(f"models.{KINDS[name].target}")
    return found
