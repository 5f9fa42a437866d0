"""required.py FILE writes a table that mixes required and optional fields at each depth."""

import sys
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq


def required(name, kind):
    return pa.field(name, kind, nullable=False)


pair = pa.struct([required("a", pa.int16()), ("b", pa.list_(required("item", pa.string())))])
schema = pa.schema([required("id", pa.int64()), required("must", pair), ("may", pair), required("many", pa.list_(pair)), ("price", pa.decimal128(9, 2))])


def row(i):
    one = {"a": i % 3, "b": [None, [], ["x", "y"]][i % 7 % 3]}
    return {"id": i % 5, "must": one, "may": one if i % 4 else None, "many": [one, None, one][:i % 5], "price": Decimal(i % 3 - 1) / 4}


pq.write_table(pa.Table.from_pylist([row(i) for i in range(800)], schema), sys.argv[1], compression="none", store_schema=False, write_statistics=False)
