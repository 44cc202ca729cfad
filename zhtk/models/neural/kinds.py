"""The neural kinds, apart from their networks, so that listing them needs no PyTorch."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from zhtk.core.rows import Rows
from zhtk.features.encoders.checkpoints import checkpoint_files
from zhtk.io.model_file.state import State
from zhtk.models import CHECKPOINTS
from zhtk.models.base import Examples, Kind, Scores
from zhtk.models.neural.settings import (
    CapsuleSettings,
    CnnBiLstmSettings,
    ConcatSettings,
    DpcnnSettings,
    EmbeddingSettings,
    FastTextMlpSettings,
    FilterSettings,
    HiddenSettings,
    PretrainedSettings,
    RecurrentSettings,
    SyntaxGcnSettings,
    TrainerSettings,
    TransformerSettings,
)
from zhtk.runtime.devices import gpu_count
from zhtk.runtime.lazy import import_extra

if TYPE_CHECKING:
    from zhtk.models.neural.backend import Backend
    from zhtk.models.neural.blocks import EmbeddingNet


class NeuralKind(Kind):
    settings: TrainerSettings
    is_refitted = is_fork_safe = works_in_one_thread = False
    is_stochastic = True
    uses_gpu = True
    learns_soft_labels = True
    default_recipe = "norm | mask --remove | lower"
    least_epochs: ClassVar[int] = 2
    cpu_rows_a_second: ClassVar[int] = 4000

    def new_backend(self) -> "Backend":
        """What encodes rows and builds the network."""
        raise NotImplementedError

    @cached_property
    def backend(self) -> "Backend":
        import_extra("torch", "neural")
        return self.new_backend()

    def is_slow(self, examples: Examples) -> bool:
        return True

    def fit(self, examples: Examples) -> None:
        self.backend.fit(examples)

    def scores(self, rows: Rows) -> Scores:
        return self.backend.scores(rows)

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
        short_rows = sum(min(len(text), self.settings.max_length) for text in examples.rows.spaced) / 20
        return float(short_rows * (self.settings.epochs or self.usual_epochs(len(examples))) / self.cpu_rows_a_second)


class Network(NeuralKind):
    settings: EmbeddingSettings

    def network(self) -> "type[EmbeddingNet]":
        raise NotImplementedError

    def new_backend(self) -> "Backend":
        from zhtk.models.neural.scratch import FromScratch

        return FromScratch(self)

    def files_read(self) -> list[Path]:
        source = self.settings.embeddings
        return [] if source in ("random", "word2vec") else [Path(os.path.expanduser(source))]


class TextCnn(Network):
    settings: FilterSettings

    def network(self) -> "type[EmbeddingNet]":
        from zhtk.models.neural.networks.textcnn import TextCnnNet

        return TextCnnNet


class TextRnn(Network):
    settings: RecurrentSettings

    def network(self) -> "type[EmbeddingNet]":
        from zhtk.models.neural.networks.recurrent import TextRnnNet

        return TextRnnNet


class TextRnnAttention(Network):
    settings: RecurrentSettings

    def network(self) -> "type[EmbeddingNet]":
        from zhtk.models.neural.networks.recurrent import TextRnnAttentionNet

        return TextRnnAttentionNet


class Rcnn(Network):
    settings: RecurrentSettings

    def network(self) -> "type[EmbeddingNet]":
        from zhtk.models.neural.networks.recurrent import RcnnNet

        return RcnnNet


class Dpcnn(Network):
    settings: DpcnnSettings

    def network(self) -> "type[EmbeddingNet]":
        from zhtk.models.neural.networks.dpcnn import DpcnnNet

        return DpcnnNet


class Transformer(Network):
    settings: TransformerSettings

    def network(self) -> "type[EmbeddingNet]":
        from zhtk.models.neural.networks.transformer import TransformerNet

        return TransformerNet


class FastTextMlp(Network):
    settings: FastTextMlpSettings
    least_epochs = 3

    def network(self) -> "type[EmbeddingNet]":
        from zhtk.models.neural.networks.fasttext_mlp import FastTextMlpNet

        return FastTextMlpNet


class Wcam(Network):
    settings: HiddenSettings
    default_recipe = "norm | mask --remove | lower | seg"
    reads = ("tokens",)

    def network(self) -> "type[EmbeddingNet]":
        from zhtk.models.neural.networks.wcam import WcamNet

        return WcamNet


class Concat(Network):
    settings: ConcatSettings

    def network(self) -> "type[EmbeddingNet]":
        from zhtk.models.neural.networks.hybrids import ConcatNet

        return ConcatNet


class CnnBiLstmAttention(Network):
    settings: CnnBiLstmSettings

    def network(self) -> "type[EmbeddingNet]":
        from zhtk.models.neural.networks.hybrids import CnnBiLstmAttentionNet

        return CnnBiLstmAttentionNet


class SyntaxGcn(Network):
    settings: SyntaxGcnSettings
    default_recipe = "norm | mask --remove | lower | seg | parse"
    reads = ("heads",)

    def network(self) -> "type[EmbeddingNet]":
        from zhtk.models.neural.networks.syntax_gcn import SyntaxGcnNet

        return SyntaxGcnNet


class Capsule(Network):
    settings: CapsuleSettings

    def network(self) -> "type[EmbeddingNet]":
        from zhtk.models.neural.networks.capsule import CapsuleNet

        return CapsuleNet


class Pretrained(NeuralKind):
    settings: PretrainedSettings
    cpu_rows_a_second = 40

    def new_backend(self) -> "Backend":
        from zhtk.models.neural.finetuning import FineTuning

        return FineTuning(self)

    def files_read(self) -> list[Path]:
        return checkpoint_files(self.settings.checkpoint or CHECKPOINTS[self.kind])

    def usual_epochs(self, rows: int) -> int:
        return max(self.least_epochs, min(round(280 / rows**0.5), 10))

    def usual_batch(self, rows: int) -> int:
        return 16 if rows < 1000 else 32
