"""Whatever the format and the conventions, a table's cells mean the values that were written."""

import numpy as np
import pandas as pd
import pytest
from samples import configured

from canet import load
from canet.data.sets.table import load_table

TEXT = {"csv": ",;|", "tsv": "\t", "csv.gz": ",;", "csv.bz2": ",", "csv.xz": ";", "zip": ",\t"}
FORMATS = [*TEXT, "parquet", "xlsx"]
DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%b %d, %Y"]
CLOCKS = [" %H:%M:%S", " %H:%M", " %I:%M %p", " %H:%M:%S UTC", " %H:%M:%S+00"]
ROWS = 60


def mixed_table(rng):
    minutes = pd.to_timedelta(rng.integers(0, 10**6, ROWS), unit="min")
    table = pd.DataFrame(
        {
            "weight": rng.uniform(1, 900, ROWS).round(3),
            "cost": rng.uniform(-5e4, 5e4, ROWS).round(2),
            "seen": pd.Timestamp("2021-01-01") + minutes,
            "took": pd.to_timedelta(rng.integers(61, 600, ROWS), unit="min"),
            "member": rng.random(ROWS) < 0.5,
            "town": rng.choice(["Köln", "São Paulo", "Bath, Avon", "東京"], ROWS),
        }
    )
    # Alone, the first row shows neither its decimal mark nor the order of day and month.
    table.loc[0, ["weight", "cost", "seen"]] = [1.234, 2.0, pd.Timestamp("2021-03-04 05:06")]
    table.loc[1, "weight"] = 0.125
    table.loc[5, "cost"] = np.nan
    return table.assign(y=rng.normal(50, 10, ROWS).round(2))


def spelled(table, rng):
    """The table as text, in conventions drawn at random."""
    marks = str.maketrans(",.", rng.choice([",.", ".,", " ,", "'."]))
    unit, money = rng.choice(["{}", "{} kg", "{}kg"]), rng.choice(["{}", "${}", "{} €"])
    truth = [("true", "false"), ("Yes", "No"), ("TRUE", "FALSE")][rng.integers(3)]
    span = rng.choice(["{}h {}m", "{}:{:02}:00", "PT{}H{}M"])

    def numbers(name, digits, form="{}"):
        text = table[name].map(lambda v: form.format(f"{v:,.{digits}f}".translate(marks)))
        return text.where(table[name].notna(), rng.choice(["", "NA", "#N/A", "null"]))

    return table.assign(
        weight=numbers("weight", 3, unit),
        cost=numbers("cost", 2, money),
        y=numbers("y", 2),
        seen=table["seen"].dt.strftime(rng.choice(DAYS) + rng.choice(CLOCKS)),
        took=[span.format(*divmod(took.seconds // 60, 60)) for took in table["took"]],
        member=np.where(table["member"], *truth),
    )


def write(table, path, separator):
    if path.suffix == ".parquet":
        table.to_parquet(path)
    elif path.suffix == ".xlsx":
        took = table["took"]
        clock = (pd.Timestamp(0) + took).dt.time if took.dtype.kind == "m" else took
        table.assign(took=clock).to_excel(path, index=False)
    else:
        table.to_csv(path, sep=separator, index=False)


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
@pytest.mark.parametrize("suffix", FORMATS)
def test_training_and_a_one_row_prediction_read_what_was_written(
    canet_command, tmp_path, suffix, seed
):
    rng = np.random.default_rng([seed, FORMATS.index(suffix)])
    table = mixed_table(rng)
    written = spelled(table, rng) if suffix in TEXT or seed else table
    separator = rng.choice(list(TEXT.get(suffix, ",")))
    write(written, tmp_path / f"all.{suffix}", separator)
    write(written[:1].drop(columns="y"), tmp_path / f"one.{suffix}", separator)

    data = load_table(tmp_path / f"all.{suffix}", "y")
    read = data.features.assign(y=data.target)
    zone = read["seen"].dt.tz
    table["seen"] = table["seen"].dt.tz_localize(zone)
    for name in table:
        assert read[name].equals(table[name].astype(read[name].dtype)), (name, written[name][0])

    model = configured("split_conformal", 1, level=0.5, columns=data.columns)
    model.fit(data.features, data.target).save(tmp_path / "model")
    canet_command("task=predict", "load=model", f"input=one.{suffix}", "output=out.parquet")
    expected = load(tmp_path / "model").predict_interval(table[:2])["prediction"]
    found = pd.read_parquet(tmp_path / "out.parquet")["prediction"]
    assert found[0] == pytest.approx(expected[0], rel=1e-9)
    assert expected[0] != pytest.approx(expected[1], rel=1e-6)
