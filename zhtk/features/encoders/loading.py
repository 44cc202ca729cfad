"""Pretrained encoders: fetching one, and keeping all but its weights in a model's state. No remote code runs."""

import copy
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from zhtk.core.arrays import Array, offsets, pack_json, segment_sums, unpack_json
from zhtk.core.errors import DamagedModelError, DataError, ZhtkError, listing
from zhtk.core.hashing import lengths_of
from zhtk.features.encoders import chinesebert
from zhtk.features.encoders.batches import Sequences, Windows
from zhtk.features.encoders.checkpoints import CONFIG, checkpoint_folder, folder_with, local_folder
from zhtk.io.model_file.state import check_model_size
from zhtk.runtime.lazy import import_extra
from zhtk.runtime.notes import progress

# These name code to fetch and run, or a path of the machine that trained.
_UNSAFE_SETTINGS = ("_", "auto_map", "attn_implementation", "experts_implementation", "quantization_config", "custom_")
_CHARACTERS_A_TOKEN = 20  # more text than this for each position is cut before the tokenizer sees it
_T5_TYPES = ("t5", "mt5", "umt5")
_LFS_POINTER = b"version https://git-lfs"


class Encoder(nn.Module):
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


def transformers_library() -> Any:
    # Else a checkpoint with only pytorch_model.bin starts a second download, and a call to a conversion service.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    transformers = import_extra("transformers", "neural")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def download(name: str, is_chinesebert: bool = False) -> tuple[dict[str, Array], Encoder]:
    """A checkpoint from the hub or a folder: the state for a `Reading`, and the encoder with its weights."""
    transformers = transformers_library()
    progress(f"loading {name}")
    try:
        if folder := local_folder(name):
            _check_fetched(folder)
        if is_chinesebert:
            body, tokenizer, pinyin = chinesebert.load(name)
        else:
            config = transformers.AutoConfig.from_pretrained(folder_with(name, [CONFIG]), trust_remote_code=False)
            _check_size(name, config)
            # From a folder, transformers asks the network for nothing.
            folder = checkpoint_folder(name)
            tokenizer, pinyin = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False), None
            body, found = _auto_class(config).from_pretrained(
                folder,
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
        _check_vocabulary(tokenizer, body.config.vocab_size)
        if not is_chinesebert:
            _check_encodes_text(body)
        about = {
            "config": body.config.to_dict(),
            "tokenizer": tokenizer.backend_tokenizer.to_str(),
            "special": tokenizer.all_special_ids,
            "pinyin": pinyin,
        }
    except ZhtkError:
        raise
    except (
        OSError,
        ValueError,
        RuntimeError,
        KeyError,
        AttributeError,
        TypeError,
        EOFError,
        pickle.UnpicklingError,
        SafetensorError,
    ) as error:
        cause = (str(error) or repr(error)).strip().splitlines()[0].rstrip(".")
        raise DataError(f"cannot load the checkpoint '{name}': {cause}") from None
    about["config"] = {key: value for key, value in _safe(about["config"]).items() if "label" not in key}
    return {"about": pack_json(about)}, Encoder(_with_quick_attention(body))


def _auto_class(config: Any) -> Any:
    """Return the class that loads this kind of checkpoint. Of a T5, that is only its encoder."""
    transformers = transformers_library()
    return transformers.AutoModelForTextEncoding if config.model_type in _T5_TYPES else transformers.AutoModel


def _check_size(name: str, config: Any) -> None:
    """Refuse an encoder that no model file can hold, before its weights are downloaded or read."""
    with torch.device("meta"):  # shapes only, with no memory behind them
        body = _auto_class(config).from_config(copy.deepcopy(config), trust_remote_code=False)
    size = torch.float32.itemsize * sum(weight.numel() for weight in body.state_dict().values())
    check_model_size(size, f"the checkpoint '{name}', in 32-bit numbers,", "Choose a smaller checkpoint")


def _check_encodes_text(body: Any) -> None:
    """Refuse a network that needs more than token ids, such as a decoder's input or a picture."""
    try:
        with torch.no_grad():
            _ = body(input_ids=torch.tensor([[1, 2, 3, 4, 5, 6, 7, 8]])).last_hidden_state
    except (ValueError, TypeError, AttributeError):
        kind = body.config.model_type
        raise ValueError(f"a '{kind}' network is not a text encoder. Choose one like BERT, RoBERTa or T5") from None


def _check_fetched(folder: Path) -> None:
    """Without Git LFS, a clone holds short notes in the place of its large files."""
    weights = [*folder.glob("*.safetensors"), *folder.glob("pytorch_model*.bin")]
    for path in weights[:1]:
        with open(path, "rb") as file:
            if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
                raise ValueError(f"{path.name} is only a Git LFS pointer. Run 'git lfs pull' in that folder")


def _check_vocabulary(tokenizer: Any, embeddings: int) -> None:
    """Where the vocabulary's file is missing, transformers makes up one of the special tokens alone."""
    if len(tokenizer) <= len(set(tokenizer.all_special_ids)) + 1:
        raise ValueError("it has no vocabulary, such as vocab.txt or tokenizer.json")
    if len(tokenizer) > embeddings:
        raise ValueError(f"its vocabulary has {len(tokenizer):,} tokens, and its weights only {embeddings:,}")


@contextmanager
def from_a_model_file() -> Iterator[None]:
    """The libraries raise errors of many classes, and of none, for settings that they cannot use."""
    try:
        yield
    except (ZhtkError, MemoryError, ImportError):
        raise
    except Exception as error:
        raise DamagedModelError(f"the model is damaged: its encoder cannot be built ({error!r})") from None


def _safe(config: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if not key.startswith(_UNSAFE_SETTINGS)}


def _with_quick_attention(body: Any) -> Any:
    with suppress(ValueError):  # raised for an architecture that has no such attention
        body.set_attn_implementation("sdpa")
    return body


class Reading:
    """How a stored encoder reads text, and its shape."""

    @from_a_model_file()
    def __init__(self, state: dict[str, Array]) -> None:
        self._about = unpack_json(state["about"])
        self.vocabulary_size: int = self._about["config"]["vocab_size"]

    @cached_property
    @from_a_model_file()
    def _tokenizer(self) -> Any:
        tokenizer = import_extra("tokenizers", "neural").Tokenizer.from_str(self._about["tokenizer"])
        tokenizer.no_padding()
        return tokenizer

    @from_a_model_file()
    def empty_encoder(self) -> Encoder:
        transformers = transformers_library()
        from transformers.initialization import no_init_weights

        config = transformers.AutoConfig.for_model(**_safe(self._about["config"]))
        with no_init_weights():
            body = _auto_class(config).from_config(config, trust_remote_code=False, attn_implementation="eager")
        if self._about["pinyin"]:
            chinesebert.add_fusion(body)
        return Encoder(_with_quick_attention(body))

    def encode(self, texts: list[str], longest: int) -> Sequences:
        """Each text's start."""
        texts = [text[: _CHARACTERS_A_TOKEN * longest] for text in texts]
        encodings = self._tokenize(texts, longest)
        cut_short = sum(bool(encoding.overflowing) for encoding in encodings)
        return replace(self._sequences(texts, [[encoding] for encoding in encodings]), truncated=cut_short)

    def windows(self, texts: list[str], longest: int, spare: int = 0) -> Windows:
        """`spare` positions of each are left for a prompt."""
        parts = [[encoding, *encoding.overflowing] for encoding in self._tokenize(texts, longest, spare)]
        return Windows(self._sequences(texts, parts), lengths_of(parts))

    def ids_of(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def _tokenize(self, texts: list[str], longest: int, spare: int = 0) -> list[Any]:
        # RoBERTa's positions start at 2.
        longest = min(longest, self._about["config"].get("max_position_embeddings", longest + 2) - 2)
        self._tokenizer.enable_truncation(longest - spare)
        return list(self._tokenizer.encode_batch(texts))

    def _sequences(self, texts: list[str], parts: list[list[Any]]) -> Sequences:
        rows = [encoding.ids for encoding in chain.from_iterable(parts)]
        ids, bounds = np.fromiter(chain.from_iterable(rows), np.int32), offsets(lengths_of(rows))
        if ids.max(initial=0) >= self.vocabulary_size:
            raise DamagedModelError("the model is damaged: its tokenizer does not fit its encoder")
        known = segment_sums(~np.isin(ids, self._about["special"]), bounds, np.int64) > 0
        columns = ids[:, None]
        if self._about["pinyin"]:
            columns = np.hstack([columns, chinesebert.pinyin_ids(texts, parts, self._about["pinyin"])])
        return Sequences(bounds, columns, known)
