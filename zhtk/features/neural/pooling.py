"""From an encoder's layers to one vector for a text."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from zhtk.core.errors import DataError
from zhtk.features.neural.encoders import Reading, transformers_library

# The encoder is asked to fill in a topic and an opinion. What it would put there describes the text well.
_BEFORE, _AFTER = "[MASK][MASK]类：", "。总之很[MASK]。"
_METHODS = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max", "lasttoken": "lasttoken"}


class Pooling(NamedTuple):
    method: str = "mean"  # over the last layer: mean, cls, max or lasttoken
    has_middle: bool = False  # whether the mean of the middle layers stands beside it
    before: Sequence[int] = []  # the tokens of a prompt around the text
    after: Sequence[int] = []
    mask: int = 0  # the token of its blanks

    @property
    def blocks(self) -> int:
        return 1 + self.has_middle + bool(self.before) + bool(self.after)


PLAIN_MEAN = Pooling()


class Pooler(nn.Module):
    """It takes rows of one length, with no padding."""

    def __init__(self, body: Any, pooling: Pooling) -> None:
        super().__init__()
        self.body, self.pooling = body, pooling
        self.size: int = body.config.hidden_size * pooling.blocks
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
        blocks = [_pooled(last[:, text], pooling.method)]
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


def rich_pooling(name: str, body: Any, reading: Reading) -> Pooler:
    """The most that this checkpoint offers."""
    if method := _sentence_transformers_method(name):
        return Pooler(body, Pooling(method, has_middle=True))
    blank = reading.ids_of("[MASK]")
    to_words = _masked_word_layer(name) if len(blank) == 1 and body.config.model_type in ("bert", "ernie") else None
    if to_words is None:
        return Pooler(body, Pooling(has_middle=True))
    pooler = Pooler(body, Pooling("mean", True, reading.ids_of(_BEFORE), reading.ids_of(_AFTER), blank[0]))
    pooler.to_words.load_state_dict(to_words.state_dict())
    return pooler


def _masked_word_layer(name: str) -> nn.Module | None:
    loader = transformers_library().AutoModelForMaskedLM
    whole, found = loader.from_pretrained(name, trust_remote_code=False, output_loading_info=True)
    layer: nn.Module = whole.cls.predictions.transform
    return None if any(".transform." in key for key in found["missing_keys"]) else layer


def _sentence_transformers_method(name: str) -> str | None:
    try:
        folders = [module["path"] for module in _json(name, "modules.json") or () if module["type"].endswith("Pooling")]
        config = _json(name, f"{folders[0]}/config.json") if folders else None
        if config is None:
            return None
        chosen = [method for key, method in _METHODS.items() if config.get(f"pooling_mode_{key}")]
        method = chosen[0] if chosen else config.get("pooling_mode")
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise DataError(f"cannot read how {name} pools its tokens: {error!r}") from None
    return str(method) if method in _METHODS.values() else "mean"


def _json(name: str, file: str) -> Any:
    """None if the checkpoint has no such file."""
    from transformers.utils.hub import cached_file

    quietly = {"_raise_exceptions_for_missing_entries": False, "_raise_exceptions_for_connection_errors": False}
    path = cached_file(name, file, **quietly)
    return json.loads(Path(path).read_bytes()) if path else None
