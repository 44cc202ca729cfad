"""Implements the backend of the networks that are trained from scratch, with their own embeddings."""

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
from zhtk.text.segmenter import tokens_or_characters

_RANDOM_STD = 0.02  # the standard deviation of random initial embeddings
_WORD_VECTOR_STD = 0.3  # word vectors are scaled to this standard deviation


class FromScratch(Backend):
    """Learns a vocabulary from the training rows, and builds an `architecture` with an embedding for each entry."""

    settings: EmbeddingSettings

    def __init__(self, kind: Kind, settings: EmbeddingSettings, architecture: type[EmbeddingNet]) -> None:
        super().__init__(kind, settings)
        self.embedding_lr = settings.embedding_lr
        self._architecture = architecture
        self._has_ngrams = not isinstance(settings, SequenceSettings) or settings.ngrams

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.kind.state["keys"])

    def initial_net(self, examples: Examples) -> Net:
        vocabulary = learn_vocabulary(examples.rows, self._architecture.layout, self._has_ngrams)
        self.kind.state |= {"keys": vocabulary.keys, "features": np.array([len(vocabulary)])}
        word_vectors = self._initial_word_vectors(examples)
        if word_vectors:
            self.settings.dim = word_vectors.table.shape[1]
        net = self.empty_net(examples.class_count)
        byte_count = sum(
            weight.numel() * (2 if _is_embedding_table(name) else 4) for name, weight in net.state_dict().items()
        )
        check_model_size(byte_count, "this network", "Make its layers smaller, for example with --set dim=128")
        net.table.weight[1:].normal_(0, _RANDOM_STD)
        if word_vectors:
            indices = vocabulary.locate(key_of(hash_strings(word_vectors.words)))
            vectors = word_vectors.table[indices >= 0]
            if not len(vectors):
                raise DataError("the word vectors have none of these rows' tokens. For vectors of words, add seg")
            net.table.weight[indices[indices >= 0] + 1] = torch.from_numpy(vectors * (_WORD_VECTOR_STD / vectors.std()))
            note(f"{len(vectors):,} embeddings start from word vectors")
        return net

    def _initial_word_vectors(self, examples: Examples) -> Embeddings | None:
        """Return the word vectors that the `embeddings` parameter asks for, or None for a random start."""
        source = self.settings.embeddings
        if source == "word2vec":
            return Embeddings.train(
                tokens_or_characters(examples.rows), self.settings.dim, examples.seed, sg=1, min_count=2
            )
        return None if source == "random" else Embeddings.read(source)

    def empty_net(self, class_count: int) -> EmbeddingNet:
        return self._architecture(self.settings, len(self._vocabulary), class_count)

    def _encode_untruncated(self, rows: Rows) -> Sequences:
        return encode(rows, self._architecture.layout, self._has_ngrams, self._vocabulary)

    def encode(self, rows: Rows) -> Sequences:
        return self._encode_untruncated(rows).truncate(self.settings.max_length)

    def windows(self, rows: Rows) -> Windows:
        return windows_of(self._encode_untruncated(rows), self._architecture.layout, self.settings.max_length)

    def weights_to_store(self, net: Net) -> dict[str, Array]:
        """Return the weights, with the embeddings as 16-bit floats. The embeddings are most of the file."""
        arrays = super().weights_to_store(net)
        return {
            name: array.astype(np.float16) if _is_embedding_table(name) else array for name, array in arrays.items()
        }


def _is_embedding_table(weight_name: str) -> bool:
    return "table." in weight_name
