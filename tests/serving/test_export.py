"""An export gives the numbers of the model that it was made from."""

import json
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exports import REQUESTS, assert_same, listings, new_listings
from samples import ROOT, SHORT_PAPER, configured, houses, noisy_line, quick_regressor, sales

import canet
from canet.experiments.tasks.export import export_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FIXTURES = ROOT / "tests/fixtures"
ELSEWHERE = {"runs", "folders3", "format3"}  # They keep no table of rows.
SAVED = sorted(f.parent for f in FIXTURES.rglob("model.json") if not ELSEWHERE & set(f.parts))
SMALL = FIXTURES / "format1/nnkcde"


def load(export):
    import mlflow.pyfunc

    return mlflow.pyfunc.load_model(str(export))


def exported(model, folder, allow=()):
    model.save(folder / "model")
    export_model(folder / "model", folder / "served", list(allow))
    return load(folder / "served")


def in_another_process(export, folder):
    """The answer to the export's own example, from the code that it carries."""
    script = """
        import sys
        import mlflow.pyfunc
        model = mlflow.pyfunc.load_model(sys.argv[1])
        model.predict(model.input_example).to_json("answer.json", double_precision=15)
        ours = [module for name, module in sys.modules.items() if name.split(".")[0] == "canet"]
        assert ours and all(module.__file__.startswith(sys.argv[1]) for module in ours)
    """
    folder.mkdir()
    command = [sys.executable, "-I", "-c", textwrap.dedent(script), Path(export).resolve()]
    subprocess.run(command, cwd=folder, check=True)
    return json.loads((folder / "answer.json").read_bytes())


@pytest.mark.parametrize("output", ["model", "model/served", ".", "notes", "notes/mine.txt"])
def test_only_an_export_is_written_over(tmp_path, output):
    shutil.copytree(SMALL, tmp_path / "model")
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/mine.txt").write_text("kept")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(canet.CaNetError, match="overlaps the model|not an unchanged export"):
        export_model(tmp_path / "model", tmp_path / output, [])
    assert sorted(tmp_path.rglob("*")) == before


def test_without_mlflow_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mlflow", None)
    with pytest.raises(canet.CaNetError, match="needs the extra 'mlflow'"):
        export_model(SMALL, tmp_path / "served", [])


@pytest.mark.slow
def test_an_export_is_replaced_whole_or_not_at_all(tmp_path, monkeypatch):
    output = tmp_path / "served"
    export_model(FIXTURES / "format2/rows", output, [])
    assert "street" in load(output).input_example
    export_model(SMALL, output, [])
    assert "street" not in load(output).input_example

    def fail(path, **_):
        Path(path).mkdir()
        raise OSError("no space")

    monkeypatch.setattr("mlflow.pyfunc.save_model", fail)
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(OSError, match="no space"):
        export_model(SMALL, output, [])
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.slow
@pytest.mark.parametrize("file", ["Dockerfile", "requirements.txt", "code/mine.py", "data/notes"])
def test_an_export_with_the_users_changes_is_kept(listing_export, tmp_path, file):
    output = shutil.copytree(listing_export, tmp_path / "served")
    (output / file).write_text("mine")
    with pytest.raises(canet.CaNetError, match="not an unchanged export"):
        export_model(SMALL, output, [])
    assert (output / file).read_text() == "mine"


@pytest.mark.slow
def test_parameters_blanks_and_pandas_own_types(listing_model, listing_export):
    served, rows = load(listing_export), new_listings()
    for asked in REQUESTS:
        assert_same(served.predict(rows, asked), listing_model.predict_interval(rows, **asked))
    rows["tolerance"] = np.arange(10, 22)
    expected = listing_model.predict_interval(rows, within="tolerance")
    assert_same(served.predict(rows, {"within": "tolerance"}), expected)
    typed = listings(5, seed=2).astype({"town": "category", "sold": "datetime64[us]"})
    for own in (typed, typed.assign(town=np.nan, note=np.nan, rooms=None), typed[:0]):
        assert_same(served.predict(own), listing_model.predict_interval(own))
    with pytest.raises(Exception, match="level must be a number between 0 and 1"):
        served.predict(typed, {"level": 95})


@pytest.mark.slow
def test_it_holds_no_pickle_and_no_path_and_leaves_the_imported_canet_in_place(listing_export):
    files = [f for f in listing_export.rglob("*.*") if "__pycache__" not in f.parts]
    assert {file.suffix for file in files} == {".json", ".py", ".safetensors", ".txt", ".yaml"}
    for file in [*files, listing_export / "MLmodel"]:
        assert str(listing_export.parent).encode() not in file.read_bytes()
    assert type(load(listing_export)._model_impl.model) is canet.CaNetRegressor
    assert sys.modules["canet"] is canet


@pytest.mark.slow
@pytest.mark.parametrize("folder", SAVED, ids=lambda folder: str(folder.relative_to(FIXTURES)))
def test_every_method_of_every_release(folder, tmp_path):
    export_model(folder, tmp_path / "served", [])
    model, served = canet.load(folder), load(tmp_path / "served")
    rows = served.input_example
    assert served.predict(rows).iloc[0].notna().any()
    if (file := folder.parent / "expected.json").exists():
        rows = pd.DataFrame(json.loads(file.read_bytes())["rows"])
    else:
        rows = pd.read_csv(FIXTURES / folder.relative_to(FIXTURES).parts[0] / "rows.csv")
    if not isinstance(model, canet.CoverageAssessor):
        assert_same(served.predict(rows), model.predict_interval(rows))
        return
    expected = model.predict(rows, rows["area"] / 2, rows["area"])
    expected[0] = np.nan
    bounded = rows.assign(lower=rows["area"][1:] / 2, upper=rows["area"])
    assert_same(served.predict(bounded), pd.DataFrame({"coverage": expected}))


@pytest.mark.slow
@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d.%m.%Y", "unix"])
def test_an_updated_forecaster(tmp_path, form):
    def table(*span):
        rows = sales(*span)
        weeks = pd.to_datetime(rows["week"])
        seconds = (weeks - pd.Timestamp(0)) // pd.Timedelta(seconds=1)
        rows["week"] = seconds if form == "unix" else weeks.dt.strftime(form)
        return rows.drop(columns="units"), rows["units"]

    columns = {"time": "week", "series": ["store", "item"], "horizon": 4, "past": ["visits"]}
    model = quick_regressor(effort="quick", level=0.8, columns=columns | {"time_format": form})
    served = exported(model.fit(*table(0, 50)).update(*table(50, 54)), tmp_path)
    rows = table(54, 58)[0].drop(columns="visits")
    assert_same(served.predict(rows), model.predict_interval(rows))
    assert_same(served.predict(rows.drop(columns="region")), model.predict_interval(rows))
    assert_same(served.predict(served.input_example), model.predict_interval(rows[:1]))


@pytest.mark.slow
def test_holidays_bring_their_package(listing_export, tmp_path):
    days = pd.DataFrame({"day": pd.date_range("2023-10-01", "2023-12-24")})
    columns = {"time": "day", "horizon": 3, "holidays": "GB"}
    model = quick_regressor(effort="quick", trees=False, level=0.8, columns=columns)
    model.fit(days, np.random.default_rng(0).normal(100, 5, len(days)))
    example = exported(model, tmp_path).input_example
    assert "\nholidays==" in (tmp_path / "served/requirements.txt").read_text()
    assert "holidays" not in (listing_export / "requirements.txt").read_text()
    found = in_another_process(tmp_path / "served", tmp_path / "elsewhere")
    assert_same(found, model.predict_interval(example))


@pytest.mark.slow
def test_arrays_zones_and_groups_by_a_column_that_is_no_input(tmp_path):
    features, y = noisy_line(100)
    model = configured("nnkcde").fit(features.to_numpy(), y)
    found = exported(model, tmp_path).predict(features.set_axis(["0", "1", "2"], axis=1))
    assert_same(found, model.predict_interval(features.to_numpy()))
    table = houses(200)
    table["sold"], y = table["sold"].dt.tz_localize("Europe/Vienna"), table.pop("price")
    model = quick_regressor(
        effort="quick", level=0.8, by="town", columns={"drop": ["town", "gauge"]}
    )
    served = exported(model.fit(table.assign(gauge=5), y), tmp_path)
    table["gauge"] = 5
    assert_same(served.predict(table), model.predict_interval(table))
    # MLflow drops a column that is no input, which would else read as blank.
    with pytest.raises(Exception, match="within='gauge' .* in the column 'tolerance'"):
        served.predict(table, {"within": "gauge"})


@pytest.mark.slow
def test_the_users_backbone_travels_with_the_export(tmp_path, monkeypatch):
    shutil.copy(ROOT / "docs/example/mine.py", tmp_path / "shipped_net.py")
    monkeypatch.syspath_prepend(tmp_path)
    backbone = {"_target_": "shipped_net.Residual"}
    model = configured("canet_paper", members=1, steps_per_epoch=5, backbone=backbone)
    with pytest.raises(canet.CaNetError, match="allow=shipped_net"):
        exported(model.fit(*noisy_line(100)), tmp_path)
    example = exported(model, tmp_path, ["shipped_net"]).input_example
    assert "\ntorch==" in (tmp_path / "served/requirements.txt").read_text()
    found = in_another_process(tmp_path / "served", tmp_path / "elsewhere")
    assert_same(found, model.predict_interval(example))

    with (tmp_path / "shipped_net.py").open("a") as file:
        file.write("Residual.forward = None\n")
    with pytest.raises(
        canet.CaNetError, match="another version of the export's module shipped_net"
    ):
        load(tmp_path / "served")


@pytest.mark.slow
def test_the_users_method_travels_with_the_export(tmp_path, monkeypatch):
    source = """
        from dataclasses import dataclass
        import numpy as np
        import canet
        from canet import IntervalMethod

        @dataclass
        class Ends:
            values: np.ndarray

        @dataclass(kw_only=True, eq=False, repr=False)
        class Shipped(IntervalMethod[Ends]):
            kind, state_type = "shipped", Ends

            def _fit(self, rows, training):
                return Ends(np.quantile(rows.z, [0.1, 0.9]))

            def _predict(self, features, level):
                return self._from_standard(*(features[:, 0] + end for end in self.state_.values))
    """
    (tmp_path / "shipped_method.py").write_text(textwrap.dedent(source))
    monkeypatch.syspath_prepend(tmp_path)
    model = __import__("shipped_method").Shipped().fit(*noisy_line(100))
    served = exported(model, tmp_path)
    expected = model.predict_interval(served.input_example)
    assert_same(served.predict(served.input_example), expected)
    assert_same(in_another_process(tmp_path / "served", tmp_path / "elsewhere"), expected)


@pytest.mark.slow
def test_a_pretrained_learner_brings_its_packages(tmp_path):
    name, table = "amazon/chronos-bolt-tiny", sales(0, 40).drop(columns="visits")
    columns = {"time": "week", "series": ["store", "item"], "horizon": 2}
    model = quick_regressor(effort="quick", level=0.8, columns=columns, pretrained=name)
    served = exported(model.fit(table.drop(columns="units"), table["units"]), tmp_path, [name])
    assert "\nchronos-forecasting==" in (tmp_path / "served/requirements.txt").read_text()
    rows = model.future_rows()
    # Chronos works in single precision, and the fitted model remembers forecasts of other batches.
    assert_same(served.predict(rows), model.predict_interval(rows), rtol=1e-6)


@pytest.mark.slow
def test_the_logger_logs_the_model_with_the_run(canet_command, blank_figures, monkeypatch):
    import mlflow

    words = *SHORT_PAPER, "model.members=1", "data=diabetes", "hydra.run.dir=run"
    assert "missed" not in canet_command(*words, "logger=mlflow", "logger.upload_model=true").err
    uri = f"sqlite:///{Path('run/mlflow.db').resolve()}"
    monkeypatch.setattr("mlflow.tracking._tracking_service.utils._tracking_uri", uri)
    client = mlflow.MlflowClient(uri)
    (run,) = client.search_runs([client.get_experiment_by_name("canet").experiment_id])
    (output,) = client.get_run(run.info.run_id).outputs.model_outputs
    assert client.get_logged_model(output.model_id).status == "READY"
    served = load(f"runs:/{run.info.run_id}/model")
    rows = served.input_example
    assert_same(served.predict(rows), canet.load("run/model").predict_interval(rows))
