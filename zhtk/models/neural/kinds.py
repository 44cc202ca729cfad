"""Each neural kind's parameters, apart from its network, so that listing them needs no PyTorch."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from zhtk.features.checkpoints import checkpoint_files
from zhtk.features.neural.devices import gpu_count
from zhtk.features.state import State
from zhtk.lazy import import_extra, resolve
from zhtk.models import CHECKPOINTS
from zhtk.models.base import Classifier, Examples, Scores
from zhtk.options import Option
from zhtk.rows import Rows

_LR = Option("lr", "peak learning rate", float, 2e-3, least=1e-9)
_DROPOUT = Option("dropout", "dropout before the last layer", float, 0.3, most=0.95)
_TRAINING = (
    Option("epochs", "most passes over the rows; by default more on few rows", int, least=1),
    Option("batch", "rows in a batch; by default more on many rows", int, least=1),
    Option(
        "max_length",
        "longest row to train on, in tokens; longer ones are predicted in parts",
        int,
        256,
        least=4,
        most=100_000,
    ),
    Option("balance", "weight of small classes: 0 leaves them, 1 makes all classes equal", float, 0.5, most=1),
    Option("patience", "stop after so many epochs without a gain on a tenth of the training rows", int, least=1),
    Option("precision", "auto is mixed where the hardware has it", str, "auto", ("auto", "fp32", "bf16", "fp16")),
)
_EMBEDDING = (
    Option("dim", "size of the embeddings; a vectors file sets its own", int, 128, least=4, most=2048),
    Option("embeddings", "start from: random, word2vec (trained on the rows), or a vectors file", str, "random"),
    Option("ngrams", "add embeddings of each token's bigram, and of a word's first and last characters", bool, True),
    Option("token_dropout", "share of embeddings left out of each update", float, 0.25, most=0.95),
    Option("embedding_lr", "the embeddings' learning rate (Adagrad)", float, 0.1, least=0),
)
_HIDDEN = Option("hidden", "size of the hidden layers", int, 128, least=1, most=4096)
_LAYERS = Option("layers", "number of layers", int, 1, least=1, most=24)
_FILTERS = Option("filters", "filters of each width", int, 128, least=1, most=4096)
_CELL = Option("cell", "lstm, gru or rnn", str, "lstm", ("lstm", "gru", "rnn"))
_SHARED = (_LR, _DROPOUT, *_EMBEDDING, *_TRAINING)


class NeuralKind(Classifier):
    is_cheap = False
    is_chancy = True
    uses_gpu = True
    learns_shares = True
    default_recipe = "norm | lower"
    learner: ClassVar[str]  # the class that encodes rows and builds the network
    least_epochs: ClassVar[int] = 2
    cpu_rows_a_second: ClassVar[int] = 4000

    @cached_property
    def _learner(self) -> Any:
        import_extra("torch", "neural")
        return resolve(f"models.neural.{self.learner}")(self)

    def fit(self, examples: Examples) -> None:
        self._learner.fit(examples)

    def scores(self, rows: Rows) -> Scores:
        found: Scores = self._learner.scores(rows)
        return found

    def check_state(self, state: State, class_count: int) -> None:
        """The weights' shapes are checked when the network is built, since that needs PyTorch."""
        state.count("classes", class_count)
        state.count("features", state.keys() if "keys" in state or isinstance(self, Network) else None)
        if "about" in state:
            state.json("about")
        state.part("net").all_numbers()

    @property
    def feature_count(self) -> int:
        return int(self.state["features"][0])

    def gpu_count(self, device: str) -> int:
        return gpu_count(device)

    def usual_epochs(self, rows: int) -> int:
        return max(self.least_epochs, min(round(6000 / rows**0.7), 40))

    def usual_batch(self, rows: int) -> int:
        return 16 if rows < 1000 else 32 if rows < 20_000 else 128

    def rough_seconds(self, examples: Examples) -> float:
        if self.gpu_count(examples.device):
            return 0
        short_rows = sum(min(len(text), self.settings["max_length"]) for text in examples.rows.spaced) / 20
        return float(
            short_rows * (self.settings["epochs"] or self.usual_epochs(len(examples))) / self.cpu_rows_a_second
        )


class Network(NeuralKind):
    learner = "scratch:FromScratch"
    network: ClassVar[str]

    def files_read(self) -> list[Path]:
        source = self.settings["embeddings"]
        return [] if source in ("random", "word2vec") else [Path(source)]


class TextCnn(Network):
    network = "textcnn:TextCnn"
    parameters = (_FILTERS, *_SHARED)


class TextRnn(Network):
    network = "recurrent:TextRnn"
    parameters = (_CELL, _HIDDEN, _LAYERS, *_SHARED)


class TextRnnAttention(TextRnn):
    network = "recurrent:TextRnnAttention"


class Rcnn(TextRnn):
    network = "recurrent:Rcnn"


class Dpcnn(Network):
    network = "dpcnn:Dpcnn"
    parameters = (_FILTERS, Option("blocks", "times that the length is halved", int, 3, least=1, most=12), *_SHARED)


class Transformer(Network):
    network = "transformer:Transformer"
    parameters = (replace(_LAYERS, default=2), replace(_LR, default=1e-3), *_SHARED[1:])


class FastTextMlp(Network):
    network = "fasttext_mlp:FastTextMlp"
    least_epochs = 3
    parameters = (replace(_HIDDEN, default=256), *(option for option in _SHARED if option.name != "ngrams"))


class Wcam(Network):
    network = "wcam:Wcam"
    parameters = (_HIDDEN, *_SHARED)
    default_recipe = "norm | lower | seg"
    reads = ("tokens",)


class Concat(Network):
    network = "hybrids:Concat"
    parameters = (
        Option("branches", "any of cnn, lstm and bilstm, separated by commas", str, "cnn,lstm,bilstm"),
        *(_FILTERS, _HIDDEN, *_SHARED),
    )


class CnnBiLstmAttention(Network):
    network = "hybrids:CnnBiLstmAttention"
    parameters = (Option("transformer", "add the paper's third branch", bool, False), _FILTERS, _HIDDEN, *_SHARED)


class SyntaxGcn(Network):
    network = "syntax_gcn:SyntaxGcn"
    parameters = (
        Option("percentile", "of the words' scores; 100 is the maximum", int, 50, most=100),
        _HIDDEN,
        _LAYERS,
        *_SHARED,
    )
    default_recipe = "norm | lower | seg | parse"
    reads = ("heads",)


class Capsule(Network):
    network = "capsule:Capsule"
    parameters = (
        Option("variant", "A has one branch of width 3; B has widths 3, 4 and 5", str, "A", ("A", "B")),
        Option("rounds", "of dynamic routing", int, 3, least=1, most=10),
        *(replace(_FILTERS, default=64), *_SHARED),
    )


class Pretrained(NeuralKind):
    learner = "finetuning:FineTuning"
    cpu_rows_a_second = 40
    parameters = (
        Option("checkpoint", "a name on the Hugging Face hub, or a folder; by default the kind's own"),
        *(replace(_LR, default=8e-5), replace(_DROPOUT, default=0.1), *_TRAINING),
    )

    def files_read(self) -> list[Path]:
        return checkpoint_files(self.settings["checkpoint"] or CHECKPOINTS[self.kind])

    def usual_epochs(self, rows: int) -> int:
        return max(self.least_epochs, min(round(280 / rows**0.5), 10))

    def usual_batch(self, rows: int) -> int:
        return 16 if rows < 1000 else 32
