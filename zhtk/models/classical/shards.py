"""Very many rows in shards, of which only the one in use is in memory."""

import weakref
from tempfile import TemporaryFile

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.errors import advising_on_room
from zhtk.core.rows import Rows
from zhtk.core.sparse import Sparse
from zhtk.features.ngrams.counting import part_bounds
from zhtk.features.ngrams.vocabulary import MOST_SAMPLED_PARTS

_MOST_PARTS = MOST_SAMPLED_PARTS  # in a shard, as the first is the sample that chooses the n-grams


def shard_rows(rows: Rows) -> list[Array]:
    """Each shard takes short stretches from all over, since a file may be in order of class."""
    sizes = np.diff(part_bounds(rows))[:, 0]
    count = -(-len(sizes) // _MOST_PARTS)
    shard_of = np.repeat(np.arange(len(sizes)) % count, sizes)
    return [np.flatnonzero(shard_of == shard).astype(np.int32) for shard in range(count)]


class Shard:
    def __init__(self, rows: Array, matrix: Sparse, is_one_of_several: bool) -> None:
        self.rows, self.size = rows, len(matrix.indices)
        self._matrix, self._file = matrix, None
        if is_one_of_several and self.size:
            with advising_on_room():
                self._file = TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
                self._file.writelines([matrix.indices.data, matrix.values.data])
                self._file.flush()
            self._matrix = Sparse(matrix.indptr, matrix.indices[:0].copy(), matrix.values[:0].copy())

    def load(self) -> Sparse:
        if not self._file:
            return self._matrix
        indptr, indices, values = self._matrix
        content, end = np.asarray(np.memmap(self._file, np.uint8, "c")), self.size * indices.itemsize
        return Sparse(indptr, content[:end].view(indices.dtype), content[end:].view(values.dtype))
