import json
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.slow
OWN = "data=datamodule", "data.module._target_=networks.Patches", "level=0.9"
NET = "model.backbone._target_=networks.Net", "model.members=3", "trainer.max_epochs=2"


def test_the_digits_get_a_page_with_pictures_and_a_model(canet_command):
    words = "data=digits", "model=canet_deep", "model.members=3", "trainer.max_epochs=1"
    assert "canet.load" in canet_command(*words, "hydra.run.dir=run").out
    assert "The surest and the least sure" in Path("run/report.html").read_text(encoding="utf-8")
    assert pd.read_csv("run/history.csv")["val/ece1"].notna().all()
    canet_command("task=test", "load=run/model", "data=digits", "report=false", "hydra.run.dir=b")
    pd.testing.assert_frame_equal(*(pd.read_csv(f"{run}/predictions.csv") for run in ("run", "b")))
    Path("new.csv").write_text("a\n1\n")
    refused = canet_command("task=predict", "load=run/model", "input=new.csv", succeeds=False)
    assert "reads batches" in refused.err


def test_a_sweep_over_a_datamodule_with_units_and_a_metric_of_one_s_own(canet_command):
    metric = "+metrics.r2={_target_:torchmetrics.R2Score}"
    words = *OWN, "+data.module.units=true", *NET, "model=canet_deep,mc_dropout", "report=false"
    canet_command("-m", *words, metric, "hydra.sweep.dir=sweep")
    assert len(pd.read_csv("sweep/comparison.csv")) >= 2
    assert "val/r2" in Path("sweep/report.html").read_text(encoding="utf-8")
    for job in Path("sweep").glob("*/metrics.json"):
        rows = pd.read_csv(job.with_name("predictions.csv"))
        r2 = 1 - ((rows["y"] - rows["prediction"]) ** 2).mean() / rows["y"].var(ddof=0)
        assert json.loads(job.read_text())["r2"] == pytest.approx(r2, abs=1e-5)
        assert rows["unit"].nunique() == 60


def test_a_run_starts_from_another_s_checkpoint_unless_that_saw_its_held_out_rows(canet_command):
    words = *OWN, *NET, "model=cqr", "report=false"
    keep = "+callbacks.keep._target_=pytorch_lightning.callbacks.ModelCheckpoint"
    canet_command(*words, keep, "hydra.run.dir=first")
    (checkpoint,) = Path("first").rglob("epoch*.ckpt")
    words = *words, f"model.start_from={checkpoint.rename('first.ckpt')}"
    canet_command(*words, "hydra.run.dir=second")
    first, second = (pd.read_csv(f"{run}/history.csv")["val/loss"] for run in ("first", "second"))
    assert second[0] < first.min()
    other = "model.calibration_share=0.3", "hydra.run.dir=third"
    assert "too narrow" in canet_command(*words, *other, succeeds=False).err
