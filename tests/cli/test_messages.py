"""Hydra's and OmegaConf's errors, each in one line."""

import pytest


@pytest.mark.parametrize(
    ("words", "line"),
    [
        ("modle.lambda1=3", "there is no key 'modle'; did you mean 'model'?"),
        ("hydra/launchr=joblib", "there is no key 'hydra/launchr'; did you mean 'hydra/launcher'?"),
        ("-m seed=0,1 levl=0.5", "there is no key 'levl'; did you mean 'level'?"),
        ("level=0.5 seed=range(2)", "seed=range(2) has several values; add -m to sweep over them"),
        ("seed=(", "cannot read 'seed=('; put a value with special characters in quotes"),
        ("+rung=${published_lambda1:table2,absent,1}", "table2 has no ladder for absent"),
    ],
)
def test_a_mistake_in_a_config_gets_one_line(canet_command, words, line):
    (found,) = canet_command(*words.split(), succeeds=False).err.splitlines()
    assert found.startswith("error: ") and line in found
    assert "raised while" not in found
