"""A user's word vectors, which travel by digest as lexicons do."""

import os
from functools import cached_property

import safetensors.numpy

from zhtk.core.errors import UsageError
from zhtk.features.word_vectors.word2vec import Embeddings
from zhtk.io.files import cache


class VectorFile:
    def __init__(self, name: str, may_open_paths: bool) -> None:
        self._content: bytes | None = None
        self.reference = name
        if may_open_paths and os.path.isfile(os.path.expanduser(name)):
            self._content = safetensors.numpy.save(Embeddings.read(name).to_state())
            self.reference = f"{cache.public_name(name)}@{cache.digest_of(self._content)}"
        elif may_open_paths and not cache.REFERENCE.fullmatch(name):
            raise UsageError(f"cannot read the word vectors {name}: no such file")

    def remember(self) -> None:
        if self._content:
            cache.keep(self._content)

    @cached_property
    def embeddings(self) -> Embeddings:
        named = cache.REFERENCE.fullmatch(self.reference)
        content = self._content or (cache.fetch(named[2]) if named else None)
        if content is None:
            raise cache.NotCachedError(self.reference)
        return Embeddings.from_state(safetensors.numpy.load(content))
