"""Parquet files, through the `parquet` extra."""

import io
from collections.abc import Iterator
from functools import partial

from zhtk.errors import DataError
from zhtk.io.batch import Batch, Chunk, ReadOptions
from zhtk.io.fields import choose_fields
from zhtk.io.records import rename
from zhtk.lazy import import_extra


def parquet_chunks(content: bytes, source: str, options: ReadOptions) -> Iterator[Chunk]:
    arrow = import_extra("pyarrow", "parquet")
    try:
        file = import_extra("pyarrow.parquet", "parquet").ParquetFile(io.BytesIO(content))
        renamed = choose_fields(file.schema_arrow.names, options, source, fixed=True)
        line = 1
        for part in file.iter_batches(4000):
            yield partial(Batch, source, rename(part.to_pylist(), renamed), range(line, line + len(part)), renamed)
            line += len(part)
    except (arrow.ArrowException, OSError, ValueError) as error:
        raise DataError(f"{source}: not a readable Parquet file ({error})") from None
