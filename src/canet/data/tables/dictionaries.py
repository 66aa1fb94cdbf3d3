"""Arrow's dictionaries, in which polars and Parquet hold categories."""

import pyarrow as pa


def with_signed_indices(table: pa.Table) -> pa.Table:
    """polars numbers categories without a sign, which older pyarrow cannot give to pandas."""
    for place, field in enumerate(table.schema):
        kind = field.type
        if pa.types.is_dictionary(kind) and pa.types.is_unsigned_integer(kind.index_type):
            signed = pa.dictionary(pa.int32(), kind.value_type, kind.ordered)
            table = table.set_column(place, field.with_type(signed), table[place].cast(signed))
    return table
