"""task=predict hands back every input cell, whatever the two formats."""

import datetime
import json
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import houses

from canet.data.tables import reading
from canet.errors import CaNetError

pytestmark = pytest.mark.slow

ADDED = ["lower", "upper", "prediction", "coverage"]
EXTRAS = {
    "serial": pa.array([None, None, 2**62 + 1, 12]),
    "fee": pa.array([None, None, Decimal("12345678901234567.89"), Decimal("2.50")]),
    "agent": pa.array(["kim", "kim", "lou", None]).dictionary_encode(),
    "rooms": pa.array([None, [], list(range(1200)), [2, None]]),
    "owner": pa.array([None, None, {"name": "Åsa"}, {"name": "=1"}]),
    "built": pa.array([None, None, datetime.date(1720, 5, 6), datetime.date(1999, 5, 6)]),
    "seen": pa.array([None, None, 1, 10**18], pa.timestamp("ns", "Asia/Tokyo")),
    "took": pa.array([None, None, -5, 90_000], pa.duration("s")),
    "hash": pa.array([None, None, b"\xff\x00", b"a"]),
    "blank": pa.nulls(4),
}


@pytest.fixture
def predict(predicted, monkeypatch):
    monkeypatch.setattr(reading, "_CHUNK_CELLS", 12)
    return predicted


@pytest.fixture
def typed(predict):
    table = pa.Table.from_pandas(houses(4))
    for name, values in EXTRAS.items():
        table = table.append_column(name, values)
    pq.write_table(table, "new.parquet")
    return "new.parquet"


def test_parquet_keeps_its_schema(predict, typed):
    predict(typed, "out.parquet")
    written, given = pq.read_table("out.parquet").drop_columns(ADDED), pq.read_table(typed)
    assert written.schema == given.schema
    assert written.to_pylist() == given.to_pylist()


def test_text_keeps_every_digit_and_item(predict, typed):
    predict(typed, "out.csv")
    row = pd.read_csv("out.csv", dtype=str).iloc[2]
    assert row[["serial", "fee", "built", "hash"]].tolist() == [
        str(2**62 + 1),
        "12345678901234567.89",
        "1720-05-06",
        "ff00",
    ]
    assert json.loads(row["rooms"]) == list(range(1200))
    assert json.loads(row["owner"]) == {"name": "Åsa"}
    assert pd.Timestamp(row["seen"]).value == 1


def test_what_a_sheet_cannot_hold_is_text(predict, typed):
    predict(typed, "out.xlsx")
    columns = {
        c[0]: c[3:] for c in openpyxl.load_workbook("out.xlsx").active.iter_cols(values_only=True)
    }
    assert columns["serial"] == (str(2**62 + 1), 12)
    assert columns["fee"] == ("12345678901234567.89", 2.5)
    assert columns["built"] == ("1720-05-06", datetime.datetime(1999, 5, 6))
    assert columns["rooms"][1] == "[2, null]"
    assert columns["seen"][1] == "2001-09-09 10:46:40+09:00"
    assert columns["took"][1] == datetime.timedelta(hours=25)
    assert pd.Timedelta(columns["took"][0]).total_seconds() == -5


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([9, 2, 7, 4]),
        pd.Index(list("wxyz"), name="key"),
        pd.RangeIndex(10, 18, 2),
        pd.RangeIndex(4, name="key"),
        pd.MultiIndex.from_product([["a", "b"], [3, 1]], names=["key", None]),
    ],
)
def test_an_index_passes_through(predict, index):
    new = houses(4).set_axis(index)
    new.to_parquet("new.parquet")
    predict("new.parquet", "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet").drop(columns=ADDED), new)
    assert pq.read_schema("out.parquet").names == pq.read_schema("new.parquet").names + ADDED
    predict("new.parquet", "out.csv")
    rest = pd.read_csv("out.csv").drop(columns=[*new, *ADDED])
    assert rest.to_numpy().tolist() == index.to_frame().to_numpy().tolist()


def test_a_workbooks_column_gets_the_type_of_all_its_cells(predict):
    stamps = pd.to_datetime(["2023-06-01 00:00"] * 3 + ["2023-06-02 17:45"])
    new = houses(4).assign(seen=stamps, fee=[1, 2, 3, 4.5], code=[1, 2, 3, "x"])
    new.assign(late=[None, None, None, 8]).to_excel("new.xlsx", index=False)
    predict("new.xlsx", "out.parquet")
    written = pq.read_table("out.parquet").to_pydict()
    assert written["seen"] == stamps.tolist()
    assert (written["fee"], written["code"]) == ([1, 2, 3, 4.5], ["1", "2", "3", "x"])
    assert written["late"] == [None, None, None, 8]


def test_a_folder_of_parts_trains_and_predicts(canet_command, predict):
    table = houses(60).assign(key=[f"k{n}" for n in range(60)])
    table.to_parquet("parts", partition_cols=["town"])
    Path("parts/_SUCCESS").touch()
    words = "data.path=parts", "data.target=price", "model=nnkcde", "report=false"
    canet_command(*words, "hydra.run.dir=run")
    predict("parts", "out.parquet", model="run/model")
    written = pd.read_parquet("out.parquet").set_index("key")
    assert written["town"].to_dict() == table.set_index("key")["town"].to_dict()


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("parts/0.parquet", "in the input folder"),
        ("parts/deeper/out.csv", "in the input folder"),
        ("model/model.json", "in the model's folder"),
        ("model/out.csv", "in the model's folder"),
    ],
)
def test_the_output_spares_the_input_and_the_model(predict, house_model, output, cause):
    shutil.copytree(house_model, "model")
    Path("parts").mkdir()
    houses(4).to_parquet("parts/0.parquet")

    def files():
        return {p: p.read_bytes() for name in ("parts", "model") for p in Path(name).iterdir()}

    before = files()
    with pytest.raises(CaNetError, match=cause):
        predict("parts", output, model="model")
    assert files() == before


FULL_DISK = """
import resource, signal, sys
from pathlib import Path
import numpy as np, pandas as pd
from canet.errors import CaNetError
from canet.data.tables.writing import write_table

signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
for name, rows in ("a.csv", 900), ("a.parquet", 900), ("a.xlsx", 900), ("b.xlsx", 2):
    try:
        write_table(Path(name), iter([pd.DataFrame({"x": np.arange(rows) / 7})]))
    except CaNetError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_gives_one_line(tmp_path):
    command = [sys.executable, "-B", "-c", FULL_DISK]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr == ""
    names = [line.partition(":")[0].split()[-1] for line in done.stdout.splitlines()]
    assert names == ["a.csv", "a.parquet", "a.xlsx", "b.xlsx"]
    assert not list(tmp_path.iterdir())
