"""Settings that would be ignored, or cannot be recorded. Nothing is fitted."""

import json
from pathlib import Path

import pytest
import yaml
from omegaconf import OmegaConf

from canet.cli.unread import unread_keys


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("+scores.r2={_target_:torchmetrics.R2Score}", "reads scores.r2._target_; leave it out"),
        ("task=predict load=absent metrics.r2._target_=torchmetrics.R2Score", "takes no metrics"),
        ("+levle=0.8", "reads levle; did you mean 'level'?"),
        ("+data.paper.lambda2=3", "reads data.paper.lambda2"),
        ("task=predict load=absent model.minimum=0", "task=predict reads model.minimum"),
        ("task=assess data=simulated +callbacks.a._target_=b.C", "reads callbacks.a._target_"),
        ("model.maximum=inf", "model.maximum cannot be inf"),
        ("level=nan", "level cannot be nan"),
        ("levels=[0.5,-inf]", "levels cannot be -inf"),
    ],
)
def test_the_job_stops_in_one_line(canet_command, words, message):
    (line,) = canet_command(*words.split(), "hydra.run.dir=run", succeeds=False).err.splitlines()
    assert message in line
    assert json.loads(Path("run/job.json").read_bytes())["status"] == "failed"


def test_interpolated_keys_and_a_targets_arguments_are_read():
    config = {
        "sizes": {"small": 8, "large": "${.small}", "spare": 1},
        "by_set": {"yacht": 2},
        "tag": "a",
        "depth": 3,
        "model": {"_target_": "mine.Net", "a": "${sizes.large}", "b": "${by_set.${data.name}}"},
        "seed": "${oc.select:depth,0}",
    }
    hydra = OmegaConf.create({"run": {"dir": "runs/${tag}"}})
    assert unread_keys(OmegaConf.create(config), hydra, []) == ["sizes.spare"]


@pytest.mark.parametrize(
    ("words", "lambda1"),
    [
        ("data=yacht", 1.6),
        ("data=yacht level=0.8", None),
        ("data=diabetes", None),
        ("data=diabetes level=0.8 model.lambda1=4", 4),
    ],
)
def test_a_published_lambda1_is_for_its_own_set_and_level(canet_command, words, lambda1):
    shown = canet_command("--cfg", "job", "--resolve", "model=two_stage", *words.split())
    assert yaml.safe_load(shown.out)["model"]["lambda1"] == lambda1
