"""A request that has been through MLflow's own reading of CSV."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest
from samples import configured

from canet import CaNetError
from canet.serving.answers import answer


def fitted(plans):
    table = pd.DataFrame({"plan": plans * 30, "age": np.linspace(20, 60, 30 * len(plans))})
    y = 100 * (table.index % len(plans)) + table["age"]
    return configured("qrf", trees=5).fit(table, y), table[: len(plans)]


def served(model, rows):
    from mlflow.pyfunc.scoring_server import parse_csv_input

    from canet.experiments.export.signature import signature

    request = parse_csv_input(StringIO(rows.to_csv(index=False)), signature(model).inputs)
    return answer(model, request)


def test_the_category_none_gets_the_estimators_own_answer():
    model, rows = fitted(["None", "Basic", "Gold"])
    for some in (rows, rows[:1]):
        pd.testing.assert_frame_equal(served(model, some), model.predict_interval(some))


def test_where_none_and_a_blank_differ_the_request_must_tell_them_apart():
    model, rows = fitted(["None", None, "Gold"])
    with pytest.raises(CaNetError, match=r"send 'none' for the category, and '\?' for a blank"):
        served(model, rows)
    found = served(model, rows.assign(plan=["none", "?", "Gold"]))
    pd.testing.assert_frame_equal(found, model.predict_interval(rows))
