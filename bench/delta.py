"""The side of delta-rs in the section "delta". The argument names a function."""

import json
import os
import shutil
import sys
import time
from pathlib import Path

import deltalake
import pyarrow
import pyarrow.json
from deltalake import DeltaTable, QueryBuilder, write_deltalake


def rows(name):
    schema = pyarrow.schema(DeltaTable("t").schema().to_arrow())
    return pyarrow.json.read_json(name, parse_options=pyarrow.json.ParseOptions(explicit_schema=schema))


def append():
    write_deltalake("t", rows("rows.ndjson"), mode="append")


def upsert():
    merge = DeltaTable("t").merge(rows("changes.ndjson"), "old.id = new.id", source_alias="new", target_alias="old")
    merge.when_matched_update_all().when_not_matched_insert_all().execute()


def compact():
    DeltaTable("t").optimize.compact()


def open_table():
    answer = QueryBuilder().register("t", DeltaTable("t")).execute("select count(id) as n from t where day = 7")
    print(pyarrow.table(answer.read_all())["n"][0])


def version():
    print(deltalake.__version__)


def make():
    files, commits = map(int, sys.argv[2:])
    grow("wide", 1, files)
    grow("young", 100, 1)
    grow("old", commits, 1)


def grow(name, commits, files):
    """Make a table whose log has many files, 100 for each day. Only those of day 7 are there."""
    write_deltalake(name, pyarrow.table({"id": [1], "day": [7]}), partition_by=["day"])
    log = Path(name, "_delta_log")
    first = next(a["add"] for a in map(json.loads, (log / f"{0:020}.json").open()) if "add" in a)
    for commit in range(commits):
        with (log / f"{commit + 1:020}.json").open("w") as out:
            for n in range(commit * files, (commit + 1) * files):
                day = n // 100
                add = first | {"path": f"day={day}/part-{os.urandom(16).hex()}.parquet", "partitionValues": {"day": str(day)}}
                print(json.dumps({"add": add}), file=out)
                if day == 7:
                    shutil.copy(Path(name, first["path"]), Path(name, add["path"]))
    DeltaTable(name).create_checkpoint()


def warm_up():
    """Load what Python and delta-rs load only when it is first used."""
    write_deltalake("warm", pyarrow.table({"id": [1]}), mode="overwrite")
    QueryBuilder().register("t", DeltaTable("warm")).execute("select id from t").read_all()


warm_up()
job = {"open": open_table}.get(sys.argv[1]) or globals()[sys.argv[1]]
start = time.perf_counter()
job()
Path("elapsed").write_text(f"{time.perf_counter() - start:f}s")
