import copy

import numpy as np
import pandas as pd
import pytest
import torch
from networks import Named, Net, Patches, Trained, patches
from samples import configured, covered, noisy_line, width
from torch import nn
from torch.utils.data import DataLoader, StackDataset

import canet
from canet.data.items.batches import parts_of
from canet.observer import Observer

NEW = patches(2_000, 9)
X, Y = NEW.tensors
NOISY = (X[:, 0, 2, 2] > 0).numpy()


def deep(epochs=12, **settings):
    return canet.DeepCaNet(level=0.9, lr=0.02, trainer={"max_epochs": epochs}, **settings)


@pytest.fixture(scope="module")
def model():
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = Net()
    return deep(25, backbone=network, members=3).fit(DataLoader(patches(800), 16))


def test_it_holds_the_level_on_easy_and_on_hard_rows(model):
    rows = model.predict_interval(NEW)
    assert covered(rows, Y) == pytest.approx(0.9, abs=0.035)
    assert rows["coverage"].mean() == pytest.approx(covered(rows, Y), abs=0.035)
    assert width(rows[NOISY]) == pytest.approx(2 * 1.645, rel=0.2)
    assert width(rows[~NOISY]) < 0.4 * width(rows[NOISY])
    assert covered(model.predict_interval(NEW, level=0.5), Y) == pytest.approx(0.5, abs=0.06)
    chance = model.predict_interval(NEW, within=0.5)["coverage"]
    assert chance[NOISY].mean() == pytest.approx(0.383, abs=0.12) and chance[~NOISY].mean() > 0.85


def test_new_rows_may_come_in_any_form(model):
    expected = model.predict_interval(X[:5])
    for rows in (
        X[:5].double().numpy(),
        DataLoader(torch.utils.data.Subset(NEW, range(5)), 2, True),
    ):
        pd.testing.assert_frame_equal(model.predict_interval(rows), expected)
    for refused in (model.explain, model.monitor):
        with pytest.raises(canet.CaNetError, match="need"):
            refused(X[:5])


def test_it_is_saved_with_no_code_and_opens_only_if_allowed(model, tmp_path):
    model.save(tmp_path)
    with pytest.raises(canet.CaNetError, match="would run networks.Net"):
        canet.load(tmp_path)
    for loaded in (canet.load(tmp_path, ["networks"]), canet.load(tmp_path, backbone=Net())):
        pd.testing.assert_frame_equal(loaded.predict_interval(X[:9]), model.predict_interval(X[:9]))
    with pytest.raises(canet.CaNetError, match="backbone="):
        canet.load(tmp_path, backbone=Net(width=5))
    with pytest.raises(canet.CaNetError, match=r"fails on shape \(9, 1, 2, 3\)"):
        model.predict(X[:9, :, :2])


def test_a_frozen_network_is_read_once_and_left_as_it_was(tmp_path):
    network, Trained.rows_read = Trained().train(), 0
    before = copy.deepcopy(network.state_dict())
    model = deep(4, backbone=network, frozen=True).fit(Patches(600))
    assert Trained.rows_read == 600 and network.training
    torch.testing.assert_close(network.state_dict(), before, rtol=0, atol=0)
    rows = model.predict_interval(NEW)
    np.testing.assert_allclose(rows["prediction"], network.eval()(X).detach()[:, 0], atol=1e-6)
    assert covered(rows, Y) == pytest.approx(0.9, abs=0.035)
    assert width(rows[~NOISY]) < 0.25 * width(rows[NOISY])
    exact = model.validation_["prediction"]
    assert not np.isin(model.state_.coverage.held_out.kept, exact).any()
    model.save(tmp_path)
    pd.testing.assert_frame_equal(canet.load(tmp_path, ["networks"]).predict_interval(NEW), rows)


def test_a_backbone_with_settings_of_its_own_is_never_rebuilt_without_them(tmp_path):
    def network():
        trained = Trained()
        trained.norm.eps = 3.0  # It halves each prediction, and changes no weight's shape.
        return trained

    model = deep(1, backbone=network(), frozen=True).fit(patches(60))
    model.save(tmp_path)
    with pytest.raises(canet.CaNetError, match="give canet.load one like it as backbone="):
        canet.load(tmp_path, ["networks"]).predict(X[:3])
    found = canet.load(tmp_path, backbone=network()).predict(X[:3])
    np.testing.assert_allclose(found, X[:3, 0, 0].sum(1) / 2, atol=1e-5)


def test_a_tensor_with_two_axes_goes_to_the_backbone_as_it_is():
    tokens = torch.arange(80).reshape(40, 2) % 7
    table, *_ = deep(backbone=nn.EmbeddingBag(7, 3))._given(tokens, Y[:40], None)
    torch.testing.assert_close(parts_of(table["item"].to_numpy()).x, tokens)


def test_a_frozen_network_that_only_describes_dicts_of_tensors():
    def named(rows):
        x, y = rows.tensors
        return StackDataset(StackDataset(patch=x, flag=x[:, 0, 2, 2].long()), y)

    rows = (
        deep(2, backbone=Named(), frozen=True).fit(named(patches(400))).predict_interval(named(NEW))
    )
    assert covered(rows, Y) == pytest.approx(0.9, abs=0.045)
    assert np.abs(rows["prediction"] - X[:, 0, 0].sum(1).numpy()).mean() < 0.15


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"backbone": nn.Conv2d(1, 2, 2)}, r"one \(rows, hidden\) tensor, but 2 rows gave shape"),
        (
            {"backbone": nn.Linear(7, 2)},
            r"must take x as its one argument, but fails on shape \(2,",
        ),
        ({"backbone": nn.Conv2d(1, 2, 2), "frozen": True}, r"\(rows, hidden\) or \(rows,\)"),
        ({"frozen": True}, "needs a trained backbone"),
        ({"backbone": Net(), "start_from": "absent.ckpt"}, "needs a Lightning checkpoint"),
    ],
)
def test_a_backbone_of_the_wrong_shape_gets_one_line(settings, message):
    with pytest.raises(canet.CaNetError, match=message):
        deep(**settings).fit(patches(40))


def test_methods_that_cannot_take_batches_name_the_way_out():
    with pytest.raises(canet.CaNetError, match="batches need DeepCaNet"):
        canet.CaNetRegressor().fit(patches(40))
    with pytest.raises(canet.CaNetError, match="give lambda1"):
        configured("canet_paper", lambda1=None).fit(patches(40))


@pytest.mark.slow
def test_a_table_works_too():
    rows = deep(4).fit(*noisy_line(600)).predict_interval(noisy_line(2_000, 1)[0])
    assert covered(rows, noisy_line(2_000, 1)[1]) == pytest.approx(0.9, abs=0.035)


@pytest.mark.slow
def test_folds_keep_units_whole_and_an_interrupted_fit_resumes(tmp_path):
    def interrupt(stage, row):
        if row["epoch"] == 1:
            raise KeyboardInterrupt

    def fitted(**watching):
        observer = Observer(**watching)
        return deep(3, backbone={"_target_": "networks.Net"}, members=3).fit(
            patches(200, units=True), observer=observer
        )

    with pytest.raises(KeyboardInterrupt):
        fitted(on_epoch=interrupt, checkpoints=tmp_path)
    assert torch.load(tmp_path / "intervals.ckpt")["epoch"] == 1
    resumed = fitted(checkpoints=tmp_path)
    pd.testing.assert_frame_equal(resumed.predict_interval(X[:9]), fitted().predict_interval(X[:9]))
    with pytest.raises(canet.CaNetError, match="level 0.9 needs.* units"):
        deep(backbone=Net()).fit(patches(32, units=True))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["split_conformal", "cqr", "gaussian_ensemble", "mc_dropout"])
def test_a_baseline_reads_the_same_batches(name, tmp_path):
    settings = {"level": 0.9, "members": 2, "lr": 0.02, "backbone": {"_target_": "networks.Net"}}
    configured(name, 15, **settings).fit(patches(1_000)).save(tmp_path)
    rows = canet.load(tmp_path, ["networks"]).predict_interval(NEW)
    assert covered(rows, Y) == pytest.approx(0.9, abs=0.05) and width(rows) < 3.2
    if name in ("cqr", "gaussian_ensemble"):
        assert width(rows[~NOISY]) < 0.6 * width(rows[NOISY])
