"""Parquet files, through the `parquet` extra."""

import io
from collections.abc import Iterator
from functools import partial

from zhtk.core.errors import DataError
from zhtk.core.rows import Record
from zhtk.io.batch import SAMPLE_ROWS, Batch, Chunk, ReadOptions
from zhtk.io.columns.fields import choose_fields
from zhtk.io.records import renamed
from zhtk.runtime.lazy import import_extra


def parquet_chunks(content: bytes, source: str, options: ReadOptions) -> Iterator[Chunk]:
    arrow = import_extra("pyarrow", "parquet")
    try:
        file = import_extra("pyarrow.parquet", "parquet").ParquetFile(io.BytesIO(content))
        sample: list[Record] = next((part.to_pylist() for part in file.iter_batches(SAMPLE_ROWS)), [])
        choice = choose_fields(file.schema_arrow.names, sample, options, source, fixed=True)
        line = 1
        for part in file.iter_batches(4000):
            yield partial(Batch, source, renamed(part.to_pylist(), choice), range(line, line + len(part)), choice)
            line += len(part)
    except DataError:
        raise
    except (arrow.ArrowException, OSError, ValueError) as error:
        raise DataError(f"{source}: not a readable Parquet file ({error})") from None
