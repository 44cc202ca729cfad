"""Reads Parquet files. It needs pyarrow, which the `parquet` extra installs."""

import io
from collections.abc import Iterator
from functools import partial

from zhtk.core.errors import DataError
from zhtk.core.rows import Record
from zhtk.io.batch import SAMPLE_ROWS, Batch, Chunk, ReadOptions
from zhtk.io.columns.fields import choose_fields
from zhtk.io.records import with_renamed_fields
from zhtk.runtime.lazy import import_extra

_BATCH_ROWS = 4000


def parquet_chunks(content: bytes, source: str, options: ReadOptions) -> Iterator[Chunk]:
    """Yield the rows of a Parquet file, given its whole content."""
    arrow = import_extra("pyarrow", "parquet")
    try:
        file = import_extra("pyarrow.parquet", "parquet").ParquetFile(io.BytesIO(content))
        sample: list[Record] = next((rows.to_pylist() for rows in file.iter_batches(SAMPLE_ROWS)), [])
        choice = choose_fields(file.schema_arrow.names, sample, options, source, is_table=True)
        line = 1
        for rows in file.iter_batches(_BATCH_ROWS):
            yield partial(
                Batch, source, with_renamed_fields(rows.to_pylist(), choice), range(line, line + len(rows)), choice
            )
            line += len(rows)
    except DataError:
        raise
    except (arrow.ArrowException, OSError, ValueError) as error:
        raise DataError(f"{source}: not a readable Parquet file ({error})") from None
