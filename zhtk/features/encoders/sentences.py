"""A frozen encoder's vector for each text. Its state holds the whole encoder, so a model that uses it works offline."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import torch

from zhtk.core.arrays import Array, nest, pack_json, unnest, unpack_json
from zhtk.core.hashing import lengths_of, slices
from zhtk.features.encoders.batches import predict
from zhtk.features.encoders.checkpoints import local_folder
from zhtk.features.encoders.loading import Reading, download, from_a_model_file
from zhtk.features.encoders.pooling import PLAIN_MEAN, Pooler, Pooling, own_pooling, rich_pooling
from zhtk.runtime import devices
from zhtk.runtime.notes import progress

_LONGEST_SENTENCE = 512
_CHARACTERS_AT_ONCE = 100_000
_MOST_REMEMBERED_BYTES = 2 << 30


class SentenceEmbedder:
    @from_a_model_file()
    def __init__(self, state: dict[str, Array], remembers: bool = False) -> None:
        """Training `remembers` each text's vector, for its other folds, cells and rounds."""
        self.state, self._remembers = state, remembers
        self.reading = Reading(state)
        self.pooling = Pooling(**unpack_json(state["pooling"])) if "pooling" in state else PLAIN_MEAN
        self.pooling.check(self.reading.vocabulary_size)
        self._remembered: dict[torch.dtype, dict[str, Array]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy leaves the remembered texts behind."""
        return SentenceEmbedder, (self.state,)

    @cached_property
    @from_a_model_file()
    def pooler(self) -> Pooler:
        with devices.GENERATOR_LOCK:
            pooler = Pooler(self.reading.empty_encoder().body, self.pooling)
        devices.load_weights(pooler, {key: torch.tensor(array) for key, array in unnest("net", self.state).items()})
        return pooler

    def embed(self, texts: list[str], device_name: str = "auto", precision: str = "fp32") -> Array:
        """Zeros for a text in which the encoder knows nothing."""
        device = devices.choose(device_name)
        if precision == "auto" and device.type != "cpu":  # 16 bits let the batch show, and only a CPU needs them
            precision = "fp32"
        numbers = devices.number_type(device, precision)
        remembered = self._remembered.setdefault(numbers, {})
        new = sorted({text for text in texts if text not in remembered}, key=lambda text: (len(text), text))
        found: dict[str, Array] = {}
        for start, end in slices(lengths_of(new), _CHARACTERS_AT_ONCE):
            if part := new[start:end]:
                progress("encoding", start, len(new))
                found.update(zip(part, self._encode(part, device, numbers), strict=True))
        vectors = np.array([found[text] if text in found else remembered[text] for text in texts], np.float32)
        if self._remembers and found and (len(remembered) + len(found)) * vectors[0].nbytes < _MOST_REMEMBERED_BYTES:
            remembered |= found
        return vectors.reshape(len(texts), self.pooler.size)

    def _encode(self, texts: list[str], device: torch.device, numbers: torch.dtype) -> Array:
        windows = self.reading.windows(texts, _LONGEST_SENTENCE, len(self.pooling.before) + len(self.pooling.after))
        with devices.advising_on_memory():
            pooler = self.pooler.to(device)
        return np.asarray(windows.mean(predict(pooler, windows.parts, device, numbers)) * windows.known[:, None])

    def word_embeddings(self, texts: list[str]) -> Array:
        """Each text's mean input embedding, against which a masked word's state says how well it would fit there."""
        table = self.pooler.body.get_input_embeddings().weight.detach().cpu().numpy()
        return np.array([table[ids or [0]].mean(axis=0) for ids in map(self.reading.ids_of, texts)])


def fetch_embedder(name: str, is_rich: bool = False) -> SentenceEmbedder:
    """One for all who ask, until the checkpoint changes. Unless it `is_rich`, it pools as the checkpoint says."""
    with devices.GENERATOR_LOCK:
        return _fetch(name, is_rich, _version(name))


def _version(name: str) -> Any:
    folder = local_folder(name)
    if folder is None:
        return None
    return frozenset(
        (file.resolve(), file.lstat().st_mtime_ns) for file in [*folder.glob("*"), *folder.glob("[0-9]*/*")]
    )


@lru_cache(maxsize=2)
def _fetch(name: str, is_rich: bool, _version: object) -> SentenceEmbedder:
    state, encoder = download(name)
    pooler = rich_pooling(name, encoder.body, Reading(state)) if is_rich else own_pooling(name, encoder.body)
    # Defaults are left out, so that an earlier zhtk can open a model that needs nothing new.
    changed = {key: value for key, value in pooler.pooling._asdict().items() if value != getattr(PLAIN_MEAN, key)}
    state["pooling"] = pack_json(changed)
    weights = {key: weight.numpy() for key, weight in pooler.state_dict().items()}
    embedder = SentenceEmbedder(state | nest("net", weights), remembers=True)
    embedder.pooler = pooler
    return embedder
