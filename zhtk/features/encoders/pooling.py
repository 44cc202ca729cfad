"""From an encoder's layers to one vector for a text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from zhtk.core.errors import DataError
from zhtk.features.encoders.checkpoints import checkpoint_folder
from zhtk.features.encoders.loading import Reading, transformers_library
from zhtk.features.encoders.sentence_modules import METHODS, Dense, DenseShape, SentenceModules, read_sentence_modules

# The encoder is asked to fill in a topic and an opinion. What it would put there describes the text well.
_BEFORE, _AFTER = "[MASK][MASK]类：", "。总之很[MASK]。"


class Pooling(NamedTuple):
    method: str = "mean"  # over the last layer: mean, cls, max or lasttoken
    has_middle: bool = False  # whether the mean of the middle layers stands beside it
    before: Sequence[int] = []  # the tokens of a prompt around the text
    after: Sequence[int] = []
    mask: int = 0  # the token of its blanks
    dense: Sequence[Sequence[Any]] = []  # the `DenseShape` of each layer that follows the pooling
    normalize: bool = False  # whether the result of that is scaled to unit length

    @property
    def blocks(self) -> int:
        return 1 + self.has_middle + bool(self.before) + bool(self.after)

    def check(self, vocabulary_size: int) -> None:
        """Raise a ValueError for a pooling that only an edited model file can hold."""
        if self.method not in METHODS.values():
            raise ValueError(f"there is no pooling '{self.method}'")
        if not all(type(token) is int and 0 <= token < vocabulary_size for token in (*self.before, *self.after)):
            raise ValueError("the prompt has tokens that are not in the vocabulary")
        if (self.before or self.after) and not (self.mask in self.before and self.mask in self.after):
            raise ValueError("the prompt has no blanks")


PLAIN_MEAN = Pooling()


class Pooler(nn.Module):
    """It takes rows of one length, with no padding."""

    def __init__(self, body: Any, pooling: Pooling) -> None:
        super().__init__()
        self.body, self.pooling = body, pooling
        shapes = [DenseShape(*shape) for shape in pooling.dense]
        self.dense = nn.Sequential(*map(Dense, shapes))
        self.size: int = (shapes[-1].out_features if shapes else body.config.hidden_size) * pooling.blocks
        if pooling.before:
            from transformers.models.bert.modeling_bert import BertPredictionHeadTransform

            self.to_words: nn.Module = BertPredictionHeadTransform(body.config)  # type: ignore[no-untyped-call]

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        pooling, ids, text = self.pooling, ids[..., 0], slice(None)
        if pooling.before:
            before, after = (ids.new_tensor(part).expand(len(ids), -1) for part in (pooling.before, pooling.after))
            ids = torch.cat([ids[:, :1], before, ids[:, 1:-1], after, ids[:, -1:]], dim=1)
            text = slice(1 + len(pooling.before), max(ids.shape[1] - 1 - len(pooling.after), 2 + len(pooling.before)))
        outputs = self.body(input_ids=ids, output_hidden_states=pooling.has_middle)
        last = outputs.last_hidden_state.float()
        pooled = self.dense(_pooled(last[:, text], pooling.method)).float()
        blocks = [nn.functional.normalize(pooled, dim=1) if pooling.normalize else pooled]
        if pooling.has_middle:
            depth = len(outputs.hidden_states) - 1
            middle = outputs.hidden_states[5 * depth // 12 : 9 * depth // 12 + 1]
            blocks.append(torch.stack([layer[:, text].float().mean(dim=1) for layer in middle]).mean(dim=0))
        if pooling.before:
            for start, prompt in (1, pooling.before), (-1 - len(pooling.after), pooling.after):
                blanks = [start + at for at, token in enumerate(prompt) if token == pooling.mask]
                blocks.append(self.to_words(last[:, blanks]).float().mean(dim=1))
        return torch.cat(blocks, dim=1)


def _pooled(states: Tensor, method: str) -> Tensor:
    if method == "mean":
        return states.mean(dim=1)
    return states.amax(dim=1) if method == "max" else states[:, 0 if method == "cls" else -1]


def own_pooling(name: str, body: Any) -> Pooler:
    """Return the pooling that the checkpoint was trained with, or else the mean of the last layer."""
    modules = read_sentence_modules(name, body.config.hidden_size)
    return _with_modules(body, modules, Pooling(normalize=modules.normalize)) if modules else Pooler(body, PLAIN_MEAN)


def _with_modules(body: Any, modules: SentenceModules, pooling: Pooling) -> Pooler:
    pooler = Pooler(body, pooling._replace(method=modules.method, dense=[list(shape) for shape, _ in modules.dense]))
    for layer, (_, weights) in zip(pooler.dense, modules.dense, strict=True):
        layer.load_state_dict(weights)
    return pooler


def rich_pooling(name: str, body: Any, reading: Reading) -> Pooler:
    """The most that this checkpoint offers."""
    if body.config.is_encoder_decoder and hasattr(body, "decoder"):
        raise DataError(
            f"the checkpoint '{name}' is a '{body.config.model_type}' network, which has a decoder. "
            "Choose an encoder like BERT, RoBERTa or T5"
        )
    if modules := read_sentence_modules(name, body.config.hidden_size):
        # The blocks of a vector must be of one length.
        keeps_size = not modules.dense or modules.dense[-1][0].out_features == body.config.hidden_size
        return _with_modules(body, modules, Pooling(has_middle=keeps_size))
    blank = reading.ids_of("[MASK]")
    to_words = _masked_word_layer(name) if len(blank) == 1 and body.config.model_type in ("bert", "ernie") else None
    if to_words is None:
        return Pooler(body, Pooling(has_middle=True))
    pooler = Pooler(body, Pooling("mean", True, reading.ids_of(_BEFORE), reading.ids_of(_AFTER), blank[0]))
    pooler.to_words.load_state_dict(to_words.state_dict())
    return pooler


def _masked_word_layer(name: str) -> nn.Module | None:
    loader = transformers_library().AutoModelForMaskedLM
    whole, found = loader.from_pretrained(checkpoint_folder(name), trust_remote_code=False, output_loading_info=True)
    layer: nn.Module = whole.cls.predictions.transform
    return None if any(".transform." in key for key in found["missing_keys"]) else layer
