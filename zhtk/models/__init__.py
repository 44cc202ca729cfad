"""Lists the kinds of model, and imports each one's class on demand. A new kind needs one file and one row here."""

from typing import TYPE_CHECKING, NamedTuple

from zhtk.core.errors import UsageError, unknown_name_error
from zhtk.runtime.lazy import resolve

if TYPE_CHECKING:
    from zhtk.models.base import Kind


class KindEntry(NamedTuple):
    """Describes a kind of model without importing it."""

    target: str  # "module:Class", below zhtk.models
    summary: str  # one line for `zhtk models`
    extra: str = ""  # the optional dependencies that it needs, as in `pip install 'zhtk[neural]'`


def _neural(class_name: str, summary: str) -> KindEntry:
    return KindEntry(f"neural.kinds:{class_name}", summary, extra="neural")


# The pretrained checkpoint that each of these kinds fine-tunes by default.
CHECKPOINTS = {
    "bert": "google-bert/bert-base-chinese",
    "roberta": "hfl/chinese-roberta-wwm-ext",
    "ernie": "nghuyong/ernie-1.0-base-zh",
    "chinesebert": "ShannonAI/ChineseBERT-base",
}
DEFAULT_KIND = "linear"
# `train` takes this word in place of a kind, and then chooses one of the main kinds. They are listed quickest first.
AUTO_KIND = "auto"
MAIN_KINDS = (DEFAULT_KIND, "wordvec", "semantic")
KINDS = {
    "linear": KindEntry("classical.linear:Linear", "linear SVM and naive Bayes over characters and words"),
    "wordvec": KindEntry("blends.wordvec:Wordvec", "linear with pretrained word vectors, for few labels"),
    "semantic": KindEntry("blends.semantic:Semantic", "linear with a frozen BERT, for few labels", extra="neural"),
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
    "textcnn": _neural("TextCnn", "Kim's convolutional network"),
    "textrnn": _neural("TextRnn", "bidirectional LSTM, GRU or plain RNN"),
    "textrnn-att": _neural("TextRnnAttention", "bidirectional LSTM with attention"),
    "rcnn": _neural("Rcnn", "Lai et al.'s recurrent convolutional network"),
    "dpcnn": _neural("Dpcnn", "Johnson and Zhang's deep pyramid CNN"),
    "transformer": _neural("Transformer", "Transformer encoder, trained from nothing"),
    "fasttext-mlp": _neural("FastTextMlp", "mean n-gram embeddings and a hidden layer (Zhang et al.'s FastText)"),
    "wcam": _neural("Wcam", "attention over words and characters, after Qiao et al."),
    "concat": _neural("Concat", "CNN, LSTM and BiLSTM side by side, after arXiv 2010.14784"),
    "cnn-bilstm-att": _neural("CnnBiLstmAttention", "CNN beside a BiLSTM with attention, after Tan and Chen"),
    "syntax-gcn": _neural("SyntaxGcn", "Lai et al.'s graph convolution over dependency arcs"),
    "capsule": _neural("Capsule", "Zhao et al.'s capsule network"),
    **{name: _neural("Pretrained", f"{checkpoint}, fine-tuned") for name, checkpoint in CHECKPOINTS.items()},
}


def kind_class(name: str) -> "type[Kind]":
    """Import and return the class of the kind with this name, such as "linear"."""
    if name == AUTO_KIND:
        raise UsageError(f"only train takes {AUTO_KIND}. Name a kind of model here, such as {DEFAULT_KIND}")
    if name not in KINDS:
        raise unknown_name_error("model kind", name, KINDS)
    imported_class: type[Kind] = resolve(f"models.{KINDS[name].target}")
    return imported_class
