"""The other side of peers_test.go.

  peers.py read FILE READER     prints the rows of FILE as pyarrow or polars reads them
  peers.py bounds FILE          prints the statistics of each column of the first row group
  peers.py copy FILE FOLDER     writes its rows again in many ways, with both
  peers.py types FOLDER         writes a file for each kind of value that JSON lacks
"""

import datetime as dt
import json
import sys
import uuid
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq


def read(file, reader):
    if reader == "polars":
        rows = pl.read_parquet(file).to_dicts()
    else:
        rows = pq.read_table(file, page_checksum_verification=True).to_pylist()
    for row in rows:
        print(json.dumps(row, default=str))


def bounds(file):
    group = pq.read_metadata(file).row_group(0)
    columns = [group.column(i) for i in range(group.num_columns)]
    print(json.dumps({c.path_in_schema: [c.statistics.min, c.statistics.max, c.statistics.null_count] for c in columns}))


def copy(file, folder):
    table = pq.read_table(file)
    for codec in "none", "snappy", "gzip", "brotli", "lz4", "zstd":
        for version in "1.0", "2.0":
            pq.write_table(table, f"{folder}/pyarrow-{codec}-{version}", compression=codec, data_page_version=version,
                           row_group_size=700, data_page_size=500, write_batch_size=50, dictionary_pagesize_limit=2000,
                           write_page_checksum=True)
        pl.read_parquet(file).write_parquet(f"{folder}/polars-{codec}", compression=codec.replace("none", "uncompressed"),
                                            row_group_size=700, data_page_size=500)
    for name, encodings in {
        "plain": {},
        "delta": {"id": "DELTA_BINARY_PACKED", "text": "DELTA_BYTE_ARRAY", "level": "DELTA_LENGTH_BYTE_ARRAY", "ok": "RLE"},
        "split": {"id": "BYTE_STREAM_SPLIT", "ratio": "BYTE_STREAM_SPLIT"},
    }.items():
        pq.write_table(table, f"{folder}/pyarrow-{name}", use_dictionary=False, column_encoding=encodings, data_page_size=500)


def types(folder):
    before_epoch = dt.datetime(1969, 12, 31, 23, 59, 59, 120000)
    columns = {
        "unsigned": pa.array([2**64 - 1], pa.uint64()),
        "unsigned32": pa.array([2**32 - 1], pa.uint32()),
        "float32": pa.array([1.1, 1e-7, 0, float("inf")], pa.float32()),
        "float16": pa.array([-1.5, 2**-24], pa.float32()).cast(pa.float16()),
        "decimal": pa.array([Decimal("-0.005"), Decimal("-12345678901234567890123.450")], pa.decimal128(30, 3)),
        "date": pa.array([dt.date(1, 1, 1)]),
        "time": pa.array([dt.time(1, 2, 3, 4)]),
        "millis": pa.array([before_epoch], pa.timestamp("ms", "UTC")),
        "nanos": pa.array([1, 0], pa.timestamp("ns")),
        "int96": pa.array([before_epoch], pa.timestamp("us")),
        "bytes": pa.array([b"\xff\x00"]),
        "uuid": pa.array([uuid.UUID(int=0x0123456789ABCDEF0123456789ABCDEF).bytes], pa.uuid()),
        "json": pa.array(['{ "a":\n[1.0] }'], pa.json_()),
        "not-json": pa.array(['1,"x":2'], pa.json_()),
        "map": pa.array([[(1, "a"), (2, None)], [], None], pa.map_(pa.int32(), pa.string())),
    }
    for name, column in columns.items():
        pq.write_table(pa.table({"v": column}), f"{folder}/{name}", use_deprecated_int96_timestamps=name == "int96")
    pq.write_table(pa.Table.from_arrays([[1], [2], [3]], ["v", "v", "v_2"]), f"{folder}/twins")


{"read": read, "bounds": bounds, "copy": copy, "types": types}[sys.argv[1]](*sys.argv[2:])
