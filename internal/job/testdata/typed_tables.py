"""Write random typed tables for columns_test.go: typed_tables.py FOLDER COUNT SEED.

FOLDER/N/mixed/ is a table in two files with a partition key, laid out at random. FOLDER/N/plain/ has the same
rows, each column in one plain page. The second file of every third table has other types.
"""

import datetime as dt
import math
import random
import sys
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

START = dt.datetime(2026, 1, 1)


def make(r: random.Random, rows: int, drifted: bool) -> pa.Table:
    def column(kind, usual, odd=()):
        """Half of the columns have no nulls, and most have no odd values. Some have long stretches of nulls."""
        nulls, odds, stretch = r.choice([0, 0, 0.1, 0.6]), r.choice([0, 0, 0.002, 0.1]), r.choice([1, 1, 70])
        values, null = [], False
        for i in range(rows):
            null = r.random() < nulls if i % stretch == 0 else null
            values.append(None if null else r.choice(odd) if odd and r.random() < odds else usual(i))
        return pa.array(values, kind)

    def maybe(value):
        return None if r.random() < 0.1 else value

    rising = lambda i: i * 20 // rows + r.randrange(2)
    small = lambda _: r.randrange(-3, 12)
    word = lambda _: r.choice(["", "a", "ab", "b", "é", 'q"\n'])
    floats = [math.nan, math.inf, -math.inf, -0.0, 0.0, 1e300, 2.0**53]
    return pa.table({
        "id": pa.array(range(rows), pa.int32()),
        "x": pa.array([r.randrange(-40, 400) / r.choice([1, 10]) for _ in range(rows)]),
        "cents": pa.array([Decimal(r.randrange(-100, 900)) / 100 for _ in range(rows)], pa.decimal128(9, 2)),
        "word": pa.array([word(i) + r.choice(["", "\0 and more", "-" * 20]) for i in range(rows)]),
        "tags": pa.array([[word(i) for _ in range(r.randrange(1, 4))] for i in range(rows)]),
        "n": column(pa.float64(), lambda i: rising(i) / 3) if drifted else column(pa.int64(), rising, [2**63 - 1, -(2**63), 2**53 + 1]),
        "i": column(pa.string(), word) if drifted else column(pa.int8(), small),
        "u": column(pa.uint64(), lambda _: r.randrange(9), [2**64 - 1, 2**63]),
        "u32": column(pa.uint32(), rising, [2**32 - 1]),
        "f": column(pa.float64(), lambda i: rising(i) + r.randrange(-20, 20) / 10, floats),
        "f32": column(pa.float32(), lambda _: r.randrange(-30, 90) / 10, floats[:5]),
        "dec": column(pa.decimal128(9, 2), lambda i: Decimal(rising(i) * 50 - 100) / 100),
        "ok": column(pa.bool_(), lambda _: r.random() < 0.5),
        "s": column(pa.string(), word),
        "long": column(pa.string(), lambda i: f"{'a' * 3}{rising(i):02}{r.randrange(9999)}", ["b" * 5000, "a" * 200]),
        "at": column(pa.timestamp("ms", r.choice(["UTC", None])), lambda i: START + dt.timedelta(hours=4 * rising(i), milliseconds=r.randrange(3)), [2**48, -(2**46)]),
        "day": column(pa.date32(), lambda i: START.date() + dt.timedelta(days=rising(i))),
        "bytes": column(pa.binary(), lambda i: bytes([rising(i) * 12])),
        "o": column(pa.struct([("n", pa.int64()), ("s", pa.string()), ("l", pa.list_(pa.int32()))]),
                    lambda i: {"n": maybe(rising(i)), "s": maybe(word(i)), "l": maybe([maybe(small(i)) for _ in range(r.randrange(3))])}),
        "l": column(pa.list_(pa.struct([("s", pa.string())])), lambda i: [maybe({"s": maybe(word(i) + str(i % 40))}) for _ in range(r.randrange(4))]),
        "m": column(pa.map_(pa.string(), pa.int64()), lambda i: [(key, maybe(small(i))) for key in r.sample(["a", "b"], r.randrange(3))]),
    })


def write(table: pa.Table, path: Path, **options) -> None:
    path.parent.mkdir(parents=True)
    pq.write_table(table, path, **options)


folder, count, seed = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
for number in range(count):
    r = random.Random(seed * 1000 + number)
    for part in range(2):
        table, name = make(r, r.choice([40, 300, 700]), part == 1 and number % 3 == 2), f"key={part + 4}/a.parquet"
        write(table, folder / str(number) / "plain" / name, use_dictionary=False, compression="none", data_page_size=1 << 30)
        write(table, folder / str(number) / "mixed" / name, row_group_size=r.choice([37, 250, 1000]), write_batch_size=r.choice([7, 50]),
              data_page_size=r.choice([1, 300, 1 << 20]), data_page_version=r.choice(["1.0", "2.0"]), use_dictionary=r.random() < 0.7,
              dictionary_pagesize_limit=r.choice([40, 1 << 20]), compression=r.choice(["none", "snappy"]), store_decimal_as_integer=r.random() < 0.5,
              write_statistics=r.random() < 0.85, write_page_index=r.random() < 0.7)
