"""Exact nearest neighbours by dot product, in memory that does not grow with queries × rows."""

from functools import cached_property
from typing import Any

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.sparse import Sparse
from zhtk.core.vectors import Vectors
from zhtk.runtime.compiled import compiled, inlined
from zhtk.runtime.notes import progress
from zhtk.runtime.parallel import thread_map

_DENSE_NUMBERS = 1 << 23
_SPARSE_QUERIES = 256
_COMMONEST = 2000


class Index:
    def __init__(self, rows: Vectors) -> None:
        self._rows = rows

    @cached_property
    def _postings(self) -> Sparse:
        return self._rows.sparse.transposed(self._rows.size)

    def nearest(self, queries: Vectors, count: int) -> tuple[Array, Array]:
        """For each query, the nearest rows and their similarities, best first. Zero similarity means no row."""
        count = min(count, len(self._rows))
        found, similarities = np.zeros((len(queries), count), np.int64), np.zeros((len(queries), count), np.float32)
        is_sparse = isinstance(self._rows.data, Sparse)
        step = _SPARSE_QUERIES if is_sparse else max(_DENSE_NUMBERS // len(self._rows), 1)
        postings = self._postings if is_sparse else None

        def search(start: int) -> None:
            part = queries.take(np.arange(start, min(start + step, len(queries))))
            best = found[start : start + step], similarities[start : start + step]
            if postings:
                _search_postings(*part.sparse, *postings, len(self._rows), *best)
            else:
                _search_products(np.asarray(part.times(self._rows.matrix.T), np.float32), *best)

        thread_map(search, range(0, len(queries), step))
        return found, similarities


def neighbour_links(vectors: Vectors, count: int) -> Any:
    """A symmetric sparse matrix of each row's similarity to its nearest others."""
    progress("finding neighbours")
    if isinstance(rows := vectors.data, Sparse):
        # The commonest features say least, and would make the search quadratic.
        vectors = Vectors(rows.select(np.bincount(rows.indices)[rows.indices] <= _COMMONEST), vectors.size)
    found, similarities = Index(vectors).nearest(vectors, count + 1)
    similarities[found == np.arange(len(found))[:, None]] = 0
    links = Sparse(np.arange(len(found) + 1) * found.shape[1], found.ravel(), similarities.ravel()).to_scipy(len(found))
    return links + links.T


@inlined
def _keep_best(products: Array, rows: Array | None, found: Array, similarities: Array) -> None:
    """An insertion sort of the few rows, of these or of all, that beat the worst so far. It clears `products`."""
    worst = similarities[-1]
    for place in range(len(products) if rows is None else len(rows)):
        row = place if rows is None else np.uint32(rows[place])
        product = products[row]
        products[row] = 0
        if product > worst:
            at = len(found) - 1
            while at and similarities[at - 1] < product:
                found[at], similarities[at] = found[at - 1], similarities[at - 1]
                at -= 1
            found[at], similarities[at] = row, product
            worst = similarities[-1]


@compiled
def _search_products(products: Array, found: Array, similarities: Array) -> None:
    for query in range(len(products)):
        _keep_best(products[query], None, found[query], similarities[query])


@compiled
def _search_postings(
    indptr: Array,
    indices: Array,
    values: Array,
    posting_indptr: Array,
    posting_rows: Array,
    posting_values: Array,
    rows: int,
    found: Array,
    similarities: Array,
) -> None:
    products = np.zeros(rows, np.float32)
    for query in range(len(found)):
        touched = 0
        for at in range(indptr[query], indptr[query + 1]):
            touched += posting_indptr[indices[at] + 1] - posting_indptr[indices[at]]
            for posting in range(np.uint64(posting_indptr[indices[at]]), np.uint64(posting_indptr[indices[at] + 1])):
                products[np.uint32(posting_rows[posting])] += values[at] * posting_values[posting]
        if touched > rows:
            _keep_best(products, None, found[query], similarities[query])
            continue
        for column in indices[indptr[query] : indptr[query + 1]]:
            sharing = posting_rows[posting_indptr[column] : posting_indptr[column + 1]]
            _keep_best(products, sharing, found[query], similarities[query])
