"""A Parquet file or a folder of parts, as Arrow tables of one schema."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from canet.data.tables.dictionaries import with_signed_indices
from canet.errors import CaNetError

SUFFIXES = (".parquet", ".pq")
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_FROM_METADATA = {b"origin": b"pandas range index"}


class Parts:
    def __init__(self, path: Path) -> None:
        import pyarrow.dataset  # Here and below, so that other formats do not wait for it.

        dataset = pyarrow.dataset.dataset(
            _part_files(path) if path.is_dir() else str(path),
            format="parquet",
            partitioning="hive" if path.is_dir() else None,
            partition_base_dir=path.as_posix(),
        )
        self._parts = list(dataset.get_fragments())
        self.rows = sum(part.metadata.num_rows for part in self._parts)
        schemas = [dataset.schema, *(part.physical_schema for part in self._parts)]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        ranges, mark = _range_indexes(schema), _FROM_METADATA
        if len(self._parts) > 1 or any(len(rows) != self.rows for rows in ranges.values()):
            # One part's range does not describe the whole, so a named one becomes a plain column.
            schema = _with_pandas_metadata(schema, index_columns=[]) if ranges else schema
            mark = {}
            ranges = {
                name: rows
                for name, rows in ranges.items()
                if len(rows) == self._parts[0].metadata.num_rows and not _is_unnamed_index(name)
            }
        self.schema = schema
        for name in ranges:
            self.schema = self.schema.insert(0, pa.field(name, pa.int64(), metadata=mark))

    def tables(self, rows: int) -> Iterator[pa.Table]:
        """Small parts are joined, up to about ``rows`` rows."""
        waiting = self.schema.empty_table()
        for part in self._parts:
            for table in self._read(part, rows):
                waiting = pa.concat_tables([waiting, table])
                if len(waiting) >= rows:
                    yield waiting
                    waiting = self.schema.empty_table()
        if len(waiting):
            yield waiting

    def _read(self, part: Any, rows: int) -> Iterator[pa.Table]:
        import pyarrow.dataset
        import pyarrow.parquet

        keys = pyarrow.dataset.get_partition_keys(part.partition_expression)
        ranges, done = _range_indexes(part.physical_schema), 0
        with pyarrow.parquet.ParquetFile(part.path) as file:
            for batch in file.iter_batches(rows):
                columns = dict(zip(batch.schema.names, batch.columns, strict=True))
                for name, index in ranges.items():
                    columns[name] = pa.array(np.array(index[done : done + len(batch)]))
                for field in self.schema:
                    if field.name not in columns:
                        value = pa.scalar(keys.get(field.name), field.type)
                        columns[field.name] = pa.repeat(value, len(batch))
                done += len(batch)
                yield pa.table(columns).select(self.schema.names).cast(self.schema)


def _part_files(folder: Path) -> list[str]:
    """In natural order, without the likes of ``_SUCCESS`` and ``.crc`` files."""
    parts = [
        path.as_posix()
        for path in folder.rglob("*")
        if path.is_file()
        and path.suffix.lower() in (*SUFFIXES, "")
        and not any(name.startswith(("_", ".")) for name in path.relative_to(folder).parts)
    ]
    if not parts:
        raise CaNetError("this folder holds no Parquet files; name one file")
    return sorted(parts, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path))


def _is_unnamed_index(name: str) -> bool:
    return bool(_UNNAMED_INDEX.fullmatch(name))


def _range_indexes(schema: pa.Schema) -> dict[str, range]:
    """pandas saves an evenly spaced index as three numbers, not as a column."""
    ranges = {
        str(index["name"] or "__index_level_0__"): range(
            index["start"], index["stop"], index["step"]
        )
        for index in (schema.pandas_metadata or {}).get("index_columns", [])
        if isinstance(index, dict) and (index["name"] or (index["start"], index["step"]) != (0, 1))
    }
    return {name: rows for name, rows in ranges.items() if name not in schema.names}


def _with_pandas_metadata(schema: pa.Schema, **changes: Any) -> pa.Schema:
    if not schema.pandas_metadata:
        return schema
    changed = json.dumps(schema.pandas_metadata | changes)
    return schema.with_metadata(schema.metadata | {b"pandas": changed})


def as_cells(table: pa.Table) -> pd.DataFrame:
    """The columns that a model may use, with decimals as floats and days as timestamps."""
    table = table.drop_columns(list(filter(_is_unnamed_index, table.column_names)))
    for place, field in enumerate(table.schema):
        if pa.types.is_decimal(field.type):
            # Through text, which gives the nearest float; Arrow's direct cast can miss it.
            floats = table[place].cast(pa.string()).cast(pa.float64())
            table = table.set_column(place, field.name, floats)
    table = with_signed_indices(table)
    return table.to_pandas(ignore_metadata=True, integer_object_nulls=True, date_as_object=False)


def as_stored(table: pa.Table) -> pa.Table:
    """With the schema that its file had, apart from columns that were added."""
    table = table.drop_columns([f.name for f in table.schema if f.metadata == _FROM_METADATA])
    # pandas would try to give the added names the type of the others, which may be numbers.
    schema = _with_pandas_metadata(table.schema, column_indexes=[])
    return table.replace_schema_metadata(schema.metadata)
