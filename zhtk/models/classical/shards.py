"""Divides a very large training set into shards, so that only the one in use is in memory."""

import math
import weakref
from tempfile import TemporaryFile

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.errors import temp_file_errors
from zhtk.core.rows import Rows
from zhtk.core.sparse import Sparse
from zhtk.features.ngrams.counting import row_batch_bounds
from zhtk.features.ngrams.vocabulary import MAX_SAMPLED_BATCHES

# The size of a shard, in the batches of `row_batch_bounds`.
# The first shard is also the sample that chooses the vocabulary.
_MAX_BATCHES_PER_SHARD = MAX_SAMPLED_BATCHES


def shard_rows(rows: Rows) -> list[Array]:
    """Return the row numbers of each shard.

    Each shard takes short batches from all over the file, since the file may be sorted by class.
    """
    batch_sizes = np.diff(row_batch_bounds(rows))[:, 0]
    shard_count = math.ceil(len(batch_sizes) / _MAX_BATCHES_PER_SHARD)
    shard_of_row = np.repeat(np.arange(len(batch_sizes)) % shard_count, batch_sizes)
    return [np.flatnonzero(shard_of_row == shard).astype(np.int32) for shard in range(shard_count)]


class Shard:
    """Holds the sparse matrix of some rows, in memory or in a temporary file. `rows` are their row numbers."""

    def __init__(self, rows: Array, matrix: Sparse, on_disk: bool) -> None:
        self.rows = rows
        self._entry_count = len(matrix.indices)
        self._matrix = matrix
        self._file = None
        if on_disk and self._entry_count:
            with temp_file_errors():
                self._file = TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
                self._file.writelines([matrix.indices.data, matrix.values.data])
                self._file.flush()
            self._matrix = Sparse(matrix.indptr, matrix.indices[:0].copy(), matrix.values[:0].copy())

    def load(self) -> Sparse:
        """Return the matrix. If it is in a file, its arrays are memory-mapped."""
        if not self._file:
            return self._matrix
        indptr, indices, values = self._matrix
        content = np.asarray(np.memmap(self._file, np.uint8, "c"))
        indices_end = self._entry_count * indices.itemsize
        return Sparse(indptr, content[:indices_end].view(indices.dtype), content[indices_end:].view(values.dtype))
