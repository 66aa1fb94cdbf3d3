from pathlib import Path

import pandas as pd


def test_the_tables_are_written_labelled_and_leave_no_run(canet_command):
    assert "simulated" in canet_command("task=examples").out
    assert "simulated" in Path("examples/README.txt").read_text()
    houses, new = (pd.read_csv(f"examples/{name}.csv") for name in ("houses", "new_houses"))
    assert list(houses) == [*new, "price"]
    assert houses["description"].nunique() > 200
    sales = pd.read_csv("examples/sales.csv")
    assert len(sales) == sales["week"].nunique() * sales["store"].nunique()
    assert not list(Path().glob("outputs/*/*"))


def test_a_changed_file_is_never_replaced(canet_command):
    for _ in range(2):
        canet_command("task=examples", "output=tables")
    Path("tables/sales.csv").write_text("mine")
    Path("tables/houses.csv").unlink()
    (line,) = canet_command("task=examples", "output=tables", succeeds=False).err.splitlines()
    assert "sales.csv exists and differs" in line
    assert Path("tables/sales.csv").read_text() == "mine"
    assert not Path("tables/houses.csv").exists()
