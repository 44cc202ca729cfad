"""Buffers an input that may include review sheets, until the sheets can be merged into the other rows."""

import pickle
from collections.abc import Iterator
from copy import copy
from functools import partial

from zhtk.io.batch import LABEL_BEFORE_FIELD, Batch, Chunk
from zhtk.io.files.spool import temporary_spool


def merged_chunks(chunks: Iterator[Chunk], max_rows: int | None, stops_at_bad_row: bool) -> Iterator[Chunk]:
    """Yield the chunks with all review sheets merged. The rows are kept in a temporary file until the input has ended.

    If the first `max_rows` rows include no reviewed row, the buffering stops, and all chunks are yielded unchanged.
    """
    with temporary_spool(Batch) as batches:
        rows = 0
        has_reviews = False
        has_read_all = True
        for chunk in chunks:
            batch = chunk()
            batches.add(pickle.dumps(batch))
            rows += len(batch.records)
            has_reviews = has_reviews or any(LABEL_BEFORE_FIELD in record for record in batch.records)
            is_too_long = max_rows is not None and rows > max_rows and not has_reviews
            if is_too_long or (stops_at_bad_row and batch.problems):
                has_read_all = False
                break
        if has_reviews and has_read_all:
            from zhtk.io.reviews.merging import merge_reviews

            yield from map(_as_chunk, merge_reviews(batches))
        else:
            yield from map(_as_chunk, batches)
    yield from chunks


def _as_chunk(batch: Batch) -> Chunk:
    """Return a chunk that can be sent to a worker process."""
    return partial(copy, batch)
