"""Passes a user's file of word vectors along a pipe, through the cache, in the same way as a lexicon."""

import os
from functools import cached_property

import safetensors.numpy

from zhtk.core.errors import UsageError
from zhtk.features.word_vectors.word2vec import Embeddings
from zhtk.io.files import cache


class VectorFile:
    """Represents a file of word vectors, given as a path or as a reference of the form `name@digest`.

    A reference names content in the cache. A path is opened only with `may_open_paths`, as a name that comes from a
    record must not choose which file is read.
    """

    def __init__(self, name: str, may_open_paths: bool) -> None:
        self._content: bytes | None = None
        self.reference = name
        if may_open_paths and os.path.isfile(os.path.expanduser(name)):
            self._content = safetensors.numpy.save(Embeddings.read(name).to_state())
            self.reference = f"{cache.public_name(name)}@{cache.short_digest(self._content)}"
        elif may_open_paths and not cache.DIGEST_REFERENCE.fullmatch(name):
            raise UsageError(f"cannot read the word vectors {name}: no such file")

    def save_to_cache(self) -> None:
        """Put the vectors in the cache, where later commands can find them by their reference."""
        if self._content:
            cache.store(self._content)

    @cached_property
    def embeddings(self) -> Embeddings:
        reference_match = cache.DIGEST_REFERENCE.fullmatch(self.reference)
        content = self._content or (cache.fetch(reference_match[2]) if reference_match else None)
        if content is None:
            raise cache.NotCachedError(self.reference)
        return Embeddings.from_state(safetensors.numpy.load(content))
