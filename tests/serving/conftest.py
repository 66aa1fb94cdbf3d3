import os
import sys

import pytest
from exports import listings
from samples import quick_regressor

from canet.experiments.tasks.export import export_model

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


@pytest.fixture(scope="session")
def listing_model():
    table = listings(300)
    model = quick_regressor(effort="quick", columns={"categories": ["code"], "texts": ["note"]})
    return model.fit(table.drop(columns="price"), table["price"])


@pytest.fixture(scope="session")
def listing_export(listing_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("listings")
    listing_model.save(folder / "model")
    export_model(folder / "model", folder / "served", [])
    return folder / "served"


@pytest.fixture(autouse=True)
def own_search_path(monkeypatch):
    """MLflow adds each loaded model's code to it."""
    monkeypatch.setattr(sys, "path", list(sys.path))
