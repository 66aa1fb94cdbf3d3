import numpy as np
import pytest
import pytorch_lightning as pl
import torch
from samples import noisy_line
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils.data import DataLoader, TensorDataset

from canet import CaNetDataModule, CaNetError, CaNetModule
from canet.metrics.calibration import ece
from canet.observer import Observer
from canet.training.trainer import build_trainer, train

FEATURES, Y = (values.to_numpy() for values in noisy_line(300))
DOUBLE = {"max_epochs": 3, "precision": "64-true"}


def trained(members, seed, observer=None, trainer=DOUBLE, **settings):
    module = CaNetModule(3, members=members, seed=seed, **settings)
    data = CaNetDataModule(FEATURES, Y, members=members, seed=seed, steps_per_epoch=8)
    train(module, data, trainer, observer or Observer())
    return module


def test_a_stacked_member_trains_as_it_does_alone():
    stack = trained(3, 1, lambda1=[2.0, 5.0, 9.0], lambda3=[10.0, 100.0, 1000.0]).state_dict()
    alone, untrained = trained(1, 4, lambda1=5.0, lambda3=100.0), CaNetModule(3, members=1, seed=4)
    for name, weights in alone.state_dict().items():
        torch.testing.assert_close(stack[name][1:2], weights, rtol=0, atol=1e-9)
        assert (weights - untrained.state_dict()[name]).abs().max() > 1e-3


def test_each_epoch_logs_the_terms_and_the_ensembles_metrics():
    observer = Observer()
    module = trained(2, 0, observer, lambda1=4.0, lambda2=0.5)
    rows = observer.epochs["intervals"]
    assert [row["epoch"] for row in rows] == [0, 1, 2]
    for row in rows:
        parts = row["train/loss_iw"] + 4 * row["train/loss_cp"] + 0.5 * row["train/loss_ca"]
        assert row["train/loss"] == pytest.approx(parts, rel=1e-5)
    batch = next(iter(CaNetDataModule(FEATURES, Y, members=2).val_dataloader()))
    lower, upper, coverage = module(batch.features.double()).detach()
    hit = ((lower <= batch.y) & (batch.y <= upper)).numpy()
    expected = [hit.mean(), (upper - lower).mean(), coverage.mean(), ece(coverage.numpy(), hit)]
    logged = [rows[-1][f"val/{name}"] for name in ("cp", "iw", "ac", "ece1")]
    assert logged == pytest.approx([float(value) for value in expected], abs=1e-5)


def test_no_member_trains_on_its_held_out_rows():
    numbers = np.arange(60.0)
    held_out = np.stack([numbers % 3 == fold for fold in range(3)])
    data = CaNetDataModule(numbers[:, None], numbers, members=3, held_out=held_out, batch_size=40)
    seen = next(iter(data.train_dataloader())).y
    assert [set(own.tolist()) for own in seen] == [set(numbers[~mask]) for mask in held_out]


def test_an_interrupted_fit_resumes_to_the_same_weights(tmp_path):
    def interrupt(stage, row):
        if row["epoch"] == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(2, 0, Observer(on_epoch=interrupt, checkpoints=tmp_path))
    observer, steps = Observer(checkpoints=tmp_path), []
    hook = register_optimizer_step_post_hook(lambda *_: steps.append(1))
    try:
        resumed = trained(2, 0, observer)
    finally:
        hook.remove()
    assert len(steps) == 8
    assert [row["epoch"] for row in observer.epochs["intervals"]] == [0, 1, 2]
    torch.testing.assert_close(resumed.state_dict(), trained(2, 0).state_dict(), rtol=0, atol=0)


def test_divergence_is_an_error():
    with pytest.raises(CaNetError, match="diverged"):
        trained(1, 0, trainer={"max_epochs": 3}, optimizer="sgd", lr=1e12)


def test_several_devices_are_refused_with_a_pointer_to_sweeps():
    with pytest.raises(CaNetError, match="hydra/launcher=joblib"):
        build_trainer({"devices": 2})


@pytest.mark.filterwarnings("ignore")
def test_a_users_own_trainer_loader_and_checkpoint(tmp_path):
    rows = TensorDataset(torch.tensor(FEATURES).float(), torch.tensor(Y).float()[:, None])
    loader, module = DataLoader(rows, 299), CaNetModule(3, members=2)  # a last batch of one row
    trainer = pl.Trainer(max_epochs=2, accelerator="cpu", default_root_dir=tmp_path)
    trainer.fit(module, loader, loader)
    assert 0 < trainer.test(module, loader)[0]["test/cp"] <= 1
    loaded = CaNetModule.load_from_checkpoint(trainer.checkpoint_callback.best_model_path)
    torch.testing.assert_close(loaded(rows.tensors[0]), module(rows.tensors[0]))


def test_members_train_only_on_their_folds_rows():
    numbers = np.arange(60.0)
    folds = [(np.arange(10), np.arange(10, 15)), (np.arange(30), np.arange(30, 40))]
    data = CaNetDataModule(numbers[:, None], numbers, members=4, folds=folds, batch_size=30)
    seen = next(iter(data.train_dataloader())).y
    assert [set(own.tolist()) for own in seen] == [set(range(10)), set(range(30))] * 2


def test_a_row_of_no_weight_has_no_effect():
    def fitted(y):
        module = CaNetModule(3, members=1)
        data = CaNetDataModule(FEATURES, y, members=1, weight=1.0 * (np.arange(300) >= 100))
        train(module, data, DOUBLE, Observer())
        return module.state_dict()

    torch.testing.assert_close(fitted(Y), fitted(np.r_[-Y[:100], Y[100:]]))


def test_a_subclass_keeps_its_own_learning_rate():
    class Steady(CaNetModule):
        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=1e-4)

    module = Steady(3, members=1)
    train(module, CaNetDataModule(FEATURES, Y, members=1), DOUBLE, Observer())
    assert module.trainer.optimizers[0].param_groups[0]["lr"] == 1e-4


@pytest.mark.filterwarnings("ignore")
def test_trainer_predict_takes_features_with_or_without_outcomes():
    module, features = CaNetModule(3), torch.tensor(FEATURES).float()
    for rows in (features, TensorDataset(features), TensorDataset(features, features[:, 0])):
        batches = build_trainer(None).predict(module, DataLoader(rows, 128))
        torch.testing.assert_close(torch.cat(batches, 1), module(features))


def test_the_optimiser_can_be_had_without_a_trainer():
    assert CaNetModule(3, lr=0.2).configure_optimizers().param_groups[0]["lr"] == 0.2


@pytest.mark.filterwarnings("ignore")
def test_the_width_is_logged_in_the_targets_units():
    def scores(unit):
        data = CaNetDataModule(FEATURES, Y, unit=unit)
        return build_trainer(None).validate(CaNetModule(3), data, verbose=False)[0]

    plain = scores(1.0)
    for unit in (4.0, np.full(300, 4.0)):
        assert scores(unit) == pytest.approx(plain | {"val/iw": 4 * plain["val/iw"]})


def test_a_checkpoint_of_another_objective_is_refused():
    with pytest.raises(CaNetError, match="objective='refined'"):
        CaNetModule(3).on_load_checkpoint({"hyper_parameters": {"objective": "refined"}})
