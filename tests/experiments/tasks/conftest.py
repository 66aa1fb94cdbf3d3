from pathlib import Path

import pytest
import yaml
from samples import ROOT

import canet
from canet.experiments.predicting.request import Request
from canet.experiments.tasks.predict import predict_file

TABLE = yaml.safe_load((ROOT / "conf/data/table.yaml").read_bytes())
del TABLE["_target_"]


@pytest.fixture
def predicted(house_model, tmp_path, tmp_path_factory, monkeypatch):
    """task=predict without the command line, whose config takes longer than a few rows do."""
    monkeypatch.chdir(tmp_path)

    def run(source, output, model=house_model, **asked):
        files = Path(model), Path(source), Path(output)
        folder = tmp_path_factory.mktemp("run")
        return predict_file(canet.load(model), *files, Request(**asked), TABLE, folder, False)

    return run
