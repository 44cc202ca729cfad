"""Declares the `--set` parameters of the neural kinds. This module must not import PyTorch."""

from dataclasses import dataclass
from typing import Literal

from zhtk.core.options import Settings, option

_LR_HELP = "peak learning rate"
_DROPOUT_HELP = "dropout before the last layer"
_HIDDEN_HELP = "size of the hidden layers"
_LAYERS_HELP = "number of layers"
_FILTERS_HELP = "filters of each width"


@dataclass
class TrainerSettings(Settings):
    """Contains the parameters of training, which every neural kind has."""

    lr: float = option(2e-3, _LR_HELP, least=1e-9, tried=(0.0003, 0.01))
    dropout: float = option(0.3, _DROPOUT_HELP, most=0.95, tried=(0, 0.6))
    epochs: int | None = option(None, "passes over the rows; the default is higher for small data sets", least=1)
    batch: int | None = option(None, "rows per batch; the default is higher for large data sets", least=1)
    max_length: int = option(
        256, "longest row to train on, in tokens; longer rows are predicted in parts", least=4, most=100_000
    )
    balance: float = option(
        0.5, "weight of small classes: 0 changes nothing, 1 makes all classes equal", most=1, tried=(0, 1)
    )
    patience: int | None = option(
        None, "stop after this many epochs without a gain on a held-out tenth of the training rows", least=1
    )
    precision: Literal["auto", "fp32", "bf16", "fp16"] = option(
        "auto", "auto uses mixed precision if the hardware has it"
    )


@dataclass
class PretrainedSettings(TrainerSettings):
    """Contains the parameters of the kinds that fine-tune a pretrained encoder."""

    lr: float = option(8e-5, _LR_HELP, least=1e-9, tried=(1e-05, 0.0002))
    dropout: float = option(0.1, _DROPOUT_HELP, most=0.95, tried=(0, 0.3))
    checkpoint: str | None = option(None, "a name on the Hugging Face hub, or a folder; by default the kind's own")


@dataclass
class EmbeddingSettings(TrainerSettings):
    """Contains the parameters of every network that is trained from scratch."""

    dim: int = option(128, "size of the embeddings; a vectors file sets its own", least=4, most=2048)
    embeddings: str = option("random", "start from: random, word2vec (trained on the rows), or a vectors file")
    token_dropout: float = option(0.25, "share of embeddings left out of each update", most=0.95, tried=(0, 0.5))
    embedding_lr: float = option(0.1, "the embeddings' learning rate (Adagrad)")


@dataclass
class FastTextMlpSettings(EmbeddingSettings):
    hidden: int = option(256, _HIDDEN_HELP, least=1, most=4096)


@dataclass
class SequenceSettings(EmbeddingSettings):
    """Contains the parameters of the networks that read the tokens in order."""

    ngrams: bool = option(True, "add embeddings of each token's bigram, and of a word's first and last characters")


@dataclass
class FilterSettings(SequenceSettings):
    """Contains the parameters of the networks with convolutions."""

    filters: int = option(128, _FILTERS_HELP, least=1, most=4096)


@dataclass
class HiddenSettings(SequenceSettings):
    """Contains the parameters of the networks with recurrent layers."""

    hidden: int = option(128, _HIDDEN_HELP, least=1, most=4096)


@dataclass
class RecurrentSettings(HiddenSettings):
    cell: Literal["lstm", "gru", "rnn"] = option("lstm", "lstm, gru or rnn")
    layers: int = option(1, _LAYERS_HELP, least=1, most=24)


@dataclass
class DpcnnSettings(FilterSettings):
    blocks: int = option(3, "how many times the length is halved", least=1, most=12)


@dataclass
class TransformerSettings(SequenceSettings):
    lr: float = option(1e-3, _LR_HELP, least=1e-9, tried=(0.0002, 0.005))
    layers: int = option(2, _LAYERS_HELP, least=1, most=24)


@dataclass
class ConcatSettings(FilterSettings, HiddenSettings):
    branches: str = option("cnn,lstm,bilstm", "any of cnn, lstm and bilstm, separated by commas")


@dataclass
class CnnBiLstmSettings(FilterSettings, HiddenSettings):
    transformer: bool = option(False, "add a Transformer as a third branch, as in the paper")


@dataclass
class SyntaxGcnSettings(HiddenSettings):
    layers: int = option(1, _LAYERS_HELP, least=1, most=24)
    percentile: int = option(50, "which percentile of the words' logits a class gets; 100 is max pooling", most=100)


@dataclass
class CapsuleSettings(SequenceSettings):
    filters: int = option(64, _FILTERS_HELP, least=1, most=4096)
    variant: Literal["A", "B"] = option("A", "A has one branch of width 3; B has widths 3, 4 and 5")
    rounds: int = option(3, "iterations of dynamic routing", least=1, most=10)
