"""peers.py FOLDER DUCKDB prints what pyarrow, Polars and DuckDB make of the one column of each file."""

import subprocess
import sys
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

files = sorted(Path(sys.argv[1]).iterdir())
query = "set timezone = 'UTC';" + "".join(f"select list(v)::varchar from '{file}';" for file in files)
by_duckdb = subprocess.check_output([sys.argv[2], "-list", "-noheader", "-c", query], text=True).splitlines()
for file, cells in zip(files, by_duckdb, strict=True):
    column = pq.read_table(file, page_checksum_verification=True)["v"]
    stats = pq.read_metadata(file).row_group(0).column(0).statistics
    bounds = [stats.min_raw, stats.max_raw] if stats and stats.has_min_max else None
    if column.type != pa.binary(12):  # Polars knows no intervals
        assert pl.read_parquet(file)["v"].is_null().to_list() == column.is_null().to_pylist(), file
    print(pq.ParquetFile(file).schema.column(0).physical_type, bounds, cells)
