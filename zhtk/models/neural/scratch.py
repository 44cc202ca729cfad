"""Networks that learn their own embeddings."""

from functools import cached_property

import numpy as np
import torch

from zhtk.core.arrays import Array
from zhtk.core.errors import DataError
from zhtk.core.hashing import hash_strings
from zhtk.core.rows import Rows
from zhtk.features.encoders.batches import Sequences, Windows
from zhtk.features.ngrams.vocabulary import Vocabulary
from zhtk.features.word_vectors.word2vec import Embeddings
from zhtk.io.model_file.state import check_model_size
from zhtk.models.base import Examples, Kind
from zhtk.models.neural.backend import Backend
from zhtk.models.neural.blocks import EmbeddingNet, Net
from zhtk.models.neural.encoding import encode, key_of, learn_vocabulary, windows_of
from zhtk.models.neural.settings import EmbeddingSettings, SequenceSettings
from zhtk.runtime.notes import note
from zhtk.text.segmenter import words_of

_RANDOM_SPREAD = 0.02
_GIVEN_SPREAD = 0.3


class FromScratch(Backend):
    settings: EmbeddingSettings

    def __init__(self, kind: Kind, settings: EmbeddingSettings, architecture: type[EmbeddingNet]) -> None:
        super().__init__(kind, settings)
        self.embedding_lr = settings.embedding_lr
        self._architecture = architecture
        self._has_ngrams = not isinstance(settings, SequenceSettings) or settings.ngrams

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.kind.state["keys"])

    def start(self, examples: Examples) -> Net:
        vocabulary = learn_vocabulary(examples.rows, self._architecture.layout, self._has_ngrams)
        self.kind.state |= {"keys": vocabulary.keys, "features": np.array([len(vocabulary)])}
        given = self._given_embeddings(examples)
        if given:
            self.settings.dim = given.table.shape[1]
        net = self.empty_net(examples.class_count)
        size = sum(weight.numel() * (2 if _is_table(name) else 4) for name, weight in net.state_dict().items())
        check_model_size(size, "this network", "Make its layers smaller, for example with --set dim=128")
        net.table.weight[1:].normal_(0, _RANDOM_SPREAD)
        if given:
            places = vocabulary.locate(key_of(hash_strings(given.words)))
            vectors = given.table[places >= 0]
            if not len(vectors):
                raise DataError("the word vectors have none of these rows' tokens. For vectors of words, add seg")
            net.table.weight[places[places >= 0] + 1] = torch.from_numpy(vectors * (_GIVEN_SPREAD / vectors.std()))
            note(f"{len(vectors):,} embeddings start from word vectors")
        return net

    def _given_embeddings(self, examples: Examples) -> Embeddings | None:
        source = self.settings.embeddings
        if source == "word2vec":
            return Embeddings.train(words_of(examples.rows), self.settings.dim, examples.seed, sg=1, min_count=2)
        return None if source == "random" else Embeddings.read(source)

    def empty_net(self, class_count: int) -> EmbeddingNet:
        return self._architecture(self.settings, len(self._vocabulary), class_count)

    def _encode_whole(self, rows: Rows) -> Sequences:
        return encode(rows, self._architecture.layout, self._has_ngrams, self._vocabulary)

    def encode(self, rows: Rows) -> Sequences:
        return self._encode_whole(rows).cut_to(self.settings.max_length)

    def windows(self, rows: Rows) -> Windows:
        return windows_of(self._encode_whole(rows), self._architecture.layout, self.settings.max_length)

    def stored(self, net: Net) -> dict[str, Array]:
        """The embeddings are nearly all of the file, and half floats hold them well enough."""
        arrays = super().stored(net)
        return {name: array.astype(np.float16) if _is_table(name) else array for name, array in arrays.items()}


def _is_table(weight_name: str) -> bool:
    return "table." in weight_name
