"""Pretrained encoders: fetching one, and keeping all but its weights in a model's state. No remote code runs."""

import os
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zhtk.arrays import Array, nest, offsets, pack_json, segment_sums, unnest, unpack_json
from zhtk.errors import DataError, listing
from zhtk.features.neural import chinesebert, devices
from zhtk.features.neural.batches import Sequences, predict
from zhtk.features.vectors import Vectors
from zhtk.hashing import lengths_of
from zhtk.lazy import import_extra
from zhtk.notes import progress
from zhtk.rows import Rows

# These name code to fetch and run, or a path of the machine that trained.
_UNSAFE_SETTINGS = ("_", "auto_map", "attn_implementation", "experts_implementation", "quantization_config", "custom_")
_CHARACTERS_A_TOKEN = 20  # more text than this for each position is cut before the tokenizer sees it
_LONGEST_SENTENCE = 512


class Encoder(nn.Module):
    """Called, it gives sentence embeddings: the mean of the last layer."""

    def __init__(self, body: Any) -> None:
        super().__init__()
        self.body = body
        self.size: int = body.config.hidden_size

    def _run(self, ids: Tensor, mask: Tensor) -> Any:
        if ids.shape[-1] > 1:
            return self.body(inputs_embeds=chinesebert.fuse(self.body.embeddings, ids), attention_mask=mask)
        return self.body(input_ids=ids[..., 0], attention_mask=mask)

    def pooled(self, ids: Tensor, mask: Tensor) -> Any:
        outputs = self._run(ids, mask)
        pooled = getattr(outputs, "pooler_output", None)
        return outputs.last_hidden_state[:, 0] if pooled is None else pooled

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        states = self._run(ids, mask).last_hidden_state.float()
        return (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)


def _library() -> Any:
    transformers = import_extra("transformers", "neural")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def download(name: str, is_chinesebert: bool = False) -> tuple[dict[str, Array], Encoder]:
    """A checkpoint from the hub or a folder: the state for a `Reading`, and the encoder with its weights."""
    transformers = _library()
    progress(f"loading {name}")
    try:
        if is_chinesebert:
            body, tokenizer, pinyin = chinesebert.load(name)
        else:
            tokenizer, pinyin = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False), None
            body, found = transformers.AutoModel.from_pretrained(
                name,
                trust_remote_code=False,
                attn_implementation="eager",
                dtype=torch.float32,
                output_loading_info=True,
            )
            # A checkpoint made for masked words may have no pooler; that one layer can start fresh.
            if missing := [key for key in found["missing_keys"] if not key.startswith("pooler.")]:
                raise ValueError(f"it lacks these weights: {listing(sorted(missing), 3)}")
            if any("glyph_embeddings" in key for key in found["unexpected_keys"]):
                raise ValueError("it is a ChineseBERT, so use --model chinesebert")
        about = {
            "config": body.config.to_dict(),
            "tokenizer": tokenizer.backend_tokenizer.to_str(),
            "special": tokenizer.all_special_ids,
            "pinyin": pinyin,
        }
    except (OSError, ValueError, RuntimeError, KeyError, AttributeError) as error:
        source = "the folder" if os.path.isdir(name) else "the hub's"
        advice = "Check the name and the network, or give a folder that holds the checkpoint"
        raise DataError(f"cannot load {source} {name}: {str(error).splitlines()[0].rstrip('.')}. {advice}") from None
    about["config"] = {key: value for key, value in _safe(about["config"]).items() if "label" not in key}
    return {"about": pack_json(about)}, Encoder(_with_quick_attention(body))


def _safe(config: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if not key.startswith(_UNSAFE_SETTINGS)}


def _with_quick_attention(body: Any) -> Any:
    if body._supports_sdpa:
        body.set_attn_implementation("sdpa")
    return body


class Reading:
    """How a stored encoder reads text, and its shape."""

    def __init__(self, state: dict[str, Array]) -> None:
        self._about = unpack_json(state["about"])
        self.vocabulary_size: int = self._about["config"]["vocab_size"]

    @cached_property
    def _tokenizer(self) -> Any:
        tokenizer = import_extra("tokenizers", "neural").Tokenizer.from_str(self._about["tokenizer"])
        tokenizer.no_padding()
        return tokenizer

    def empty_encoder(self) -> Encoder:
        transformers = _library()
        from transformers.initialization import no_init_weights

        config = transformers.AutoConfig.for_model(**_safe(self._about["config"]))
        with no_init_weights():
            body = transformers.AutoModel.from_config(config, trust_remote_code=False, attn_implementation="eager")
        if self._about["pinyin"]:
            chinesebert.add_fusion(body)
        return Encoder(_with_quick_attention(body))

    def encode(self, texts: list[str], longest: int) -> Sequences:
        # RoBERTa's positions start at 2.
        longest = min(longest, self._about["config"].get("max_position_embeddings", longest + 2) - 2)
        self._tokenizer.enable_truncation(longest)
        texts = [text[: _CHARACTERS_A_TOKEN * longest] for text in texts]
        encodings = self._tokenizer.encode_batch(texts)
        rows = [encoding.ids for encoding in encodings]
        ids, bounds = np.fromiter(chain.from_iterable(rows), np.int32), offsets(lengths_of(rows))
        known = segment_sums(~np.isin(ids, self._about["special"]), bounds, np.int64) > 0
        columns = ids[:, None]
        if self._about["pinyin"]:
            columns = np.hstack([columns, chinesebert.pinyin_ids(texts, encodings, self._about["pinyin"])])
        return Sequences(bounds, columns, known, sum(bool(encoding.overflowing) for encoding in encodings))


class SentenceEmbedder:
    """For `vectorize --method bert`. Its state holds the whole encoder, so a model that uses it works offline."""

    def __init__(self, state: dict[str, Array]) -> None:
        self.state = state
        self._reading = Reading(state)
        self._encoder: nn.Module | None = None

    @classmethod
    def fetch(cls, name: str) -> "SentenceEmbedder":
        state, encoder = download(name)
        embedder = cls(state | nest("net", {key: weight.numpy() for key, weight in encoder.state_dict().items()}))
        embedder._encoder = encoder
        return embedder

    def embed(self, rows: Rows) -> Vectors:
        device = devices.choose("auto")
        if self._encoder is None:
            self._encoder = self._reading.empty_encoder()
            self._encoder.load_state_dict(
                {key: torch.tensor(array) for key, array in unnest("net", self.state).items()}
            )
        encoder: Any = self._encoder.to(device)
        encoded = self._reading.encode(rows.spaced, _LONGEST_SENTENCE)
        return Vectors(predict(encoder, encoded, device) * encoded.known[:, None], encoder.size)
