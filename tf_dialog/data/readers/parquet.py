"""Parquet files, a batch of rows at a time."""

from collections.abc import Iterator
from typing import Any

from tf_dialog.data.files import File
from tf_dialog.data.readers.message import Conversations
from tf_dialog.data.readers.oddities import Oddities
from tf_dialog.data.readers.records import read_records
from tf_dialog.data.settings import ReadSettings
from tf_dialog.data.tally import Tally


def read_parquet(file: File, settings: ReadSettings, tally: Tally) -> Conversations:
    return read_records(enumerate(_rows(file), 1), file, settings, tally, Oddities(file, tally))


def _rows(file: File) -> Iterator[dict[str, Any]]:
    import pyarrow as pa  # Slow to import.
    import pyarrow.parquet as pq

    try:
        with file.binary() as stream, pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False) as table:
            for batch in table.iter_batches(500, use_threads=False):
                for i, field in enumerate(batch.schema):
                    if pa.types.is_timestamp(field.type):  # Python's own times cannot hold nanoseconds.
                        batch = batch.set_column(i, field.name, batch[i].cast(pa.string()))
                yield from batch.to_pylist()
    except (pa.ArrowException, ValueError) as error:
        raise file.error(f"cannot be read as Parquet: {error}") from None
