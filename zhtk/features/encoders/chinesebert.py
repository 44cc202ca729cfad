"""Sun et al.'s ChineseBERT on a stock BERT: each character's embedding is fused with its pinyin's and its glyph's."""

import json
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zhtk.core.arrays import Array
from zhtk.core.errors import listing
from zhtk.features.encoders.checkpoints import folder_with
from zhtk.runtime.lazy import import_extra

_SLOTS = 8  # letters and tone of one syllable
_GLYPH_PIXELS = 3 * 24 * 24
_PINYIN_SYMBOLS, _PINYIN_SIZE = 32, 128
_FILES = ["config.json", "vocab.txt", "pytorch_model.bin", "config/pinyin_map.json", "config/pinyin2tensor.json"]


def add_fusion(body: Any) -> None:
    """The four extra modules, under the names that the published weights have."""
    size, embeddings = body.config.hidden_size, body.embeddings
    embeddings.pinyin_embeddings = nn.ModuleDict(
        {"embedding": nn.Embedding(_PINYIN_SYMBOLS, _PINYIN_SIZE), "conv": nn.Conv1d(_PINYIN_SIZE, size, 2)}
    )
    embeddings.glyph_embeddings = nn.ModuleDict({"embedding": nn.Embedding(body.config.vocab_size, _GLYPH_PIXELS)})
    embeddings.glyph_map = nn.Linear(_GLYPH_PIXELS, size)
    embeddings.map_fc = nn.Linear(3 * size, size)


def fuse(embeddings: Any, ids: Tensor) -> Any:
    """Column 0 of `ids` is the token, and the rest its pinyin."""
    letters = embeddings.pinyin_embeddings["embedding"](ids[..., 1:].flatten(0, 1))
    sounds = embeddings.pinyin_embeddings["conv"](letters.transpose(1, 2)).amax(dim=-1).view(*ids.shape[:2], -1)
    glyphs = embeddings.glyph_map(embeddings.glyph_embeddings["embedding"](ids[..., 0]))
    return embeddings.map_fc(torch.cat([embeddings.word_embeddings(ids[..., 0]), sounds, glyphs], dim=-1))


def load(name: str) -> tuple[Any, Any, dict[str, Any]]:
    """The encoder, the tokenizer and the pinyin tables, from the published layout."""
    transformers = import_extra("transformers", "neural")
    folder = folder_with(name, _FILES)
    config, pinyin_map, syllables = (
        json.loads((folder / file).read_bytes()) for file in _FILES if file.endswith(".json")
    )
    config = {
        key: value for key, value in config.items() if key in transformers.BertConfig().to_dict() and key[0] != "_"
    }
    body = transformers.BertModel(transformers.BertConfig(**config))
    add_fusion(body)
    saved = torch.load(folder / "pytorch_model.bin", "cpu", weights_only=True)
    weights = {key.removeprefix("bert."): weight for key, weight in saved.items()}
    if missing := body.load_state_dict(weights, strict=False).missing_keys:
        raise ValueError(f"it lacks these weights of ChineseBERT: {listing(missing, 3)}")
    words = (folder / "vocab.txt").read_text(encoding="utf-8").removesuffix("\n").split("\n")
    tokenizer = transformers.BertTokenizer(vocab={word: at for at, word in enumerate(words)}, do_lower_case=True)
    return body, tokenizer, {"letters": pinyin_map["char2idx"], "syllables": syllables}


def pinyin_ids(texts: list[str], parts: list[list[Any]], tables: dict[str, Any]) -> Array:
    """Eight numbers for each token: zeros unless it is one character with a reading."""
    pypinyin = import_extra("pypinyin", "neural")

    def spell(syllable: str) -> list[int]:
        letters = [tables["letters"].get(letter) for letter in syllable[:_SLOTS]]
        spelt = [0] * _SLOTS if None in letters else letters + [0] * (_SLOTS - len(letters))
        return list(tables["syllables"].get(syllable, spelt))

    rows = []
    for text, encodings in zip(texts, parts, strict=True):
        # The whole text, since a character's reading depends on its neighbours.
        readings = pypinyin.pinyin(text, pypinyin.Style.TONE3, heteronym=True, errors=lambda rest: [[""]] * len(rest))
        spans = (span for encoding in encodings for span in encoding.offsets)
        rows += [spell(readings[start][0] if end - start == 1 else "") for start, end in spans]
    return np.array(rows, np.int32).reshape(-1, _SLOTS)
