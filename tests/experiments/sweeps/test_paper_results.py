"""The paper's tables, from jobs whose results are made by hand."""

import json

import pandas as pd
import pytest
import yaml
from samples import ROOT

from canet.experiments.sweeps import published
from canet.experiments.sweeps.paper_results import paper_sections


def job(folder, data, model, split, cp, width, ece1=float("nan"), tuned=(), **keys):
    name = "-".join([data, model, str(split), *keys.values()])
    (folder / name).mkdir()
    settings = {"model.lambda1": 15, "model.lambda2": 1e-5, "model.lambda3": 300}
    run = {"settings": settings, "tuned_overrides": [f"model.{word}" for word in tuned]}
    (folder / name / "run.json").write_text(json.dumps(run))
    figures = {"cp": cp, "iw": 10.0 * width, "iw_std": width, "ece1": ece1, "folder": name}
    facts = {"run.data": data, "run.model": model, "run.split": float(split)}
    return {"data.split": str(split), **keys, **figures, **facts}


def written(folder, name, lines):
    jobs = pd.DataFrame([{"experiment": name} | line for line in lines])
    paper_sections(folder, folder, jobs)
    return pd.read_csv(folder / f"{name}.csv", dtype=str).fillna("")


def latex_rows(folder):
    lines = (folder / "table1.tex").read_text().splitlines()
    return [line.removesuffix(r" \\") for line in lines if line.endswith(r" \\")]


def test_table1_has_the_tuned_lambdas_and_the_ece_beside_the_published_ones(tmp_path):
    lines = [
        job(tmp_path, "yacht", "canet_paper", 0, 0.94, 0.2, 0.01, ["lambda1=2", "lambda3=30"]),
        job(tmp_path, "yacht", "canet_paper", 1, 0.95, 0.3, 0.02, ["lambda1=9", "lambda3=30"]),
        job(tmp_path, "yacht", "canet_paper", 2, 0.96, 0.4, 0.03, ["lambda1=4", "lambda3=30"]),
        job(tmp_path, "yacht", "qrf", 0, 0.9, 0.6),
        job(tmp_path, "boston", "canet", 0, 0.97, 1.1, 0.005),
    ]
    default, forest, paper = written(tmp_path, "table1", lines).to_dict("records")
    # The standard error of three values a step apart is that step over the root of 3.
    assert paper == {
        "data": "yacht",
        "model": "canet_paper",
        "splits": "3",
        "CP": "0.950 ± 0.006",
        "IW": "0.300 ± 0.058",
        "ECE1 %": "2.00 ± 0.58",
        "lambda1": "4 (2 to 9)",
        "lambda2": "1e-05",
        "lambda3": "30",
        "published": "0.98 / 0.16",
        "published ECE1 %": "0.80",
        "published lambda1": "1.6",
        "published lambda2": "1e-05",
        "published lambda3": "500",
    }
    assert forest["published"] == "0.95 / 1.72"
    assert forest["lambda1"] == forest["published lambda1"] == default["published"] == ""
    assert latex_rows(tmp_path) == [
        r" &  & \multicolumn{2}{c}{qrf} & \multicolumn{6}{c}{canet\_paper}"
        r" & \multicolumn{2}{c}{canet}",
        r"Set & Figures & CP & IW & CP & IW & ECE$_1$ (\%)"
        r" & $\lambda_1$ & $\lambda_2$ & $\lambda_3$ & CP & IW",
        "boston & measured &  &  &  &  &  &  &  &  & 0.970 & 1.10",
        "boston & published & 0.96 & 2.22 & 0.95 & 1.04 & 1.38 & 6 & 1e-05 & 1800 &  & ",
        "yacht & measured & 0.900 & 0.60 & 0.950 & 0.30 & 2.00 & 4 & 1e-05 & 30 &  & ",
        "yacht & published & 0.95 & 1.72 & 0.98 & 0.16 & 0.80 & 1.6 & 1e-05 & 500 &  & ",
    ]
    assert r"\begin{tabular}{llrrrrrrrrrr}" in (tmp_path / "table1.tex").read_text()
    assert not (tmp_path / "table1.png").exists()


def test_table1_shows_only_lambdas_that_a_job_used(tmp_path):
    lines = [
        job(tmp_path, "yacht", "canet_paper", split, 0.95, 0.3, 0.01, tuned)
        for split, tuned in enumerate([["lambda2=0.1"], []])
    ]
    assert written(tmp_path, "table1", lines)["lambda2"].item() == "1e-05 (1e-05 to 0.1)"


def test_table1_keeps_other_settings_apart_and_cites_nothing_for_another_set(tmp_path):
    lines = [
        job(tmp_path, "diabetes", "qrf", 0, 0.8, 2.0, level="0.8"),
        job(tmp_path, "diabetes", "qrf", 0, 0.9, 3.0, level="0.9"),
    ]
    assert written(tmp_path, "table1", lines)["CP"].tolist() == ["0.800", "0.900"]
    assert latex_rows(tmp_path)[1:] == [
        "Set & Figures & level & CP & IW",
        "diabetes & measured & 0.8 & 0.800 & 2.00",
        "diabetes & measured & 0.9 & 0.900 & 3.00",
    ]


@pytest.mark.parametrize("data", published.TABLE1)
def test_a_sets_default_lambdas_are_those_of_table1(data):
    defaults = yaml.safe_load((ROOT / f"conf/data/{data}.yaml").read_bytes())["paper"]
    _, lambda1, _, lambda3 = published.TABLE1_CANET[data]
    assert (defaults["lambda1"], defaults["lambda3"]) == (lambda1, lambda3)


def test_table2_ends_beside_the_published_rung(tmp_path):
    lines = [
        job(tmp_path, "kin8nm", "canet_paper", split, cp, 1.0, 0.01, rung="9")
        for split, cp in enumerate([0.9, 0.92])
    ]
    (row,) = written(tmp_path, "table2", lines).to_dict("records")
    assert (row["lambda1"], row["CP"]) == ("3.8", "0.910 ± 0.010")
    assert row["published"] == "0.96 / 1.06 / 1.25"
    assert (tmp_path / "table2.png").exists()
