"""data=suite: the tables of a list, by name."""

import json
from pathlib import Path

import pandas as pd
import pytest
from samples import noisy_line

from canet.cli.suite import table_settings
from canet.errors import CaNetError

LIST = "name,path,target,drop,test_share\na,files/a.csv,y,,\nb,files/b.csv,z,[id,note],0.5\n"


def listed(tmp_path, text, name="b", **typed):
    (tmp_path / "tables.csv").write_text(text)
    return table_settings({"path": tmp_path / "tables.csv", "name": name} | typed)


def test_typed_keys_come_before_the_list_and_the_list_before_the_defaults(tmp_path):
    a, b = listed(tmp_path, LIST, "a"), listed(tmp_path, LIST, test_share=None)
    assert (a["target"], a["drop"], a["test_share"], a["split"]) == ("y", [], 0.2, 0)
    assert (b["target"], b["drop"], b["test_share"]) == ("z", ["id", "note"], 0.5)
    assert Path(b["path"]) == tmp_path / "files/b.csv"
    assert listed(tmp_path, LIST, test_share=0.2)["test_share"] == 0.2


def test_cells_are_read_as_the_command_line_reads_them(tmp_path):
    text = 'name;path;target;data.horizon;header;series\n007;t.csv;${x}, 1;8.0;FALSE;"[a b,1]"\n'
    found = listed(tmp_path, text, "007")
    values = [found[key] for key in ("target", "horizon", "header", "series")]
    assert json.dumps(values) == '["${x}, 1", 8, false, ["a b", "1"]]'


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        (LIST, "bb", "has no table 'bb'; did you mean 'b'"),
        (LIST, None, "set data.name to one of a, b"),
        (LIST.replace("drop", "dorp"), "a", "did you mean 'drop'"),
        (LIST.replace("drop", "path"), "a", "'path' twice"),
        (LIST + "a,c.csv,y\n", "b", "line 4 of tables.csv repeats the name 'a'"),
        (LIST + "c,c.csv,y,,,1\n", "b", "more cells"),
        (LIST + "c,,y\n", "c", "has no path"),
        (LIST.replace("0.5", '"0.1,0.2"'), "b", "give one value"),
        ("name,path\na,a.csv\n", "a", "no column 'target'"),
        ("name,path,target\n", "a", "lists no tables"),
    ],
)
def test_a_bad_list_gets_one_line(tmp_path, text, name, cause):
    with pytest.raises(CaNetError, match=cause):
        listed(tmp_path, text, name)


@pytest.mark.slow
def test_a_job_follows_its_own_table_and_row(canet_command, blank_figures):
    Path("lists/files").mkdir(parents=True)
    Path("lists/tables.csv").write_text(LIST)
    features, y = noisy_line(200)
    features.assign(y=y).to_csv("lists/files/a.csv", index=False)
    features.assign(z=-y, id=1, note="x").to_csv("lists/files/b.csv", index=False)
    suite = "data=suite", "data.path=lists/tables.csv", "report=false"
    sweep = "-m", *suite, "model=nnkcde", "hydra.sweep.dir=sweep"
    assert "also differ" not in canet_command(*sweep, "data.name=a,b").out
    runs = [json.loads(path.read_bytes()) for path in sorted(Path().glob("sweep/*/run.json"))]
    assert [(run["data"], run["test_rows"]) for run in runs] == [("a", 40), ("b", 100)]

    (job,) = Path().glob("sweep/*name=b*")
    tested = canet_command(
        "task=test", f"load={job}/model", *suite, "data.name=b", "hydra.run.dir=tested"
    )
    assert "another split" not in tested.err
    pd.testing.assert_frame_equal(*(pd.read_csv(f"{f}/predictions.csv") for f in (job, "tested")))

    Path("lists/tables.csv").write_text(LIST + "c,files/c.csv,y\n")
    failed = canet_command(*sweep, "data.name=a,b,cc", succeeds=False)
    assert failed.out.count("skipped") == 2
    assert "did you mean 'c'" in failed.err
    Path("lists/tables.csv").write_text(LIST.replace("0.5", "0.4"))
    features.assign(y=2 * y).to_csv("lists/files/a.csv", index=False)
    assert "skipped" not in canet_command(*sweep, "data.name=a,b").out
