"""How messages name settings, on the command line and in Python."""

import shlex

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser

from canet.errors import CaNetError, CaNetWarning, listed, naming_keys, setting


@pytest.mark.parametrize(
    ("key", "value", "typed", "in_python"),
    [
        ("data.horizon", None, "data.horizon", 'columns["horizon"]'),
        ("data.horizon", 8, "data.horizon=8", 'columns={"horizon": 8}'),
        ("data.dayfirst", True, "data.dayfirst=true", 'columns={"dayfirst": True}'),
        ("data.decimal", "comma", "data.decimal=comma", 'columns={"decimal": "comma"}'),
        ("data.missing", [-200], "'data.missing=[-200]'", 'columns={"missing": [-200]}'),
        ("data.time", "a b", "'data.time=\"a b\"'", 'columns={"time": "a b"}'),
        (
            "data",
            {"time": "day", "horizon": 8},
            "data.time=day data.horizon=8",
            'columns={"time": "day", "horizon": 8}',
        ),
        ("trainer.max_epochs", None, "trainer.max_epochs", 'trainer["max_epochs"]'),
        ("model.lr", None, "model.lr", "lr"),
        ("model.support", False, "model.support=false", "support=False"),
        ("model", "canet", "model=canet", "CaNetRegressor"),
        ("seed", None, "seed", "random_state"),
    ],
)
def test_a_setting_is_named_as_its_user_types_it(key, value, typed, in_python):
    with naming_keys():
        assert setting(key, value) == typed
    assert setting(key, value) == in_python


def test_column_names_pass_through_a_shell_and_hydra():
    names = ["owner's id", "item, kind", 'the "b"', "null", "größe [m]", "%Y-%b"]
    with naming_keys():
        (word,) = shlex.split(setting("data.drop", names))
    assert OverridesParser.create().parse_override(word).value() == names


@pytest.mark.parametrize("kind", [CaNetError, CaNetWarning])
def test_a_message_is_kept_as_written(kind):
    message = "no column data.time in data.csv, model.json or a/model.by"
    assert str(kind(message)) == message


def test_a_long_list_is_cut_short():
    assert listed(["a", "b"], 2) == "'a', 'b'"
    assert listed(["a", "b", "c"], 2) == "'a', 'b', ..."
