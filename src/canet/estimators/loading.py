"""From a saved model's folder to its estimator."""

import os
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

from canet import plugins
from canet.errors import CaNetError
from canet.estimators.base import ESTIMATORS
from canet.forecasting import pretrained
from canet.saving.format import read_model, with_records
from canet.saving.migrations import migrate

# Importing a kind's module registers its class and its records.
_HOMES = {
    "canet": "estimators.regressor",
    "canet_paper": "estimators.paper",
    "canet_deep": "estimators.deep",
    "assessor": "estimators.assessor",
    "gaussian_ensemble": "baselines.scaled",
    "mc_dropout": "baselines.scaled",
} | {
    name: f"baselines.{name}"
    for name in ("cqr", "nnkcde", "qd_ens", "qrf", "split_conformal", "two_stage")
}
_OWN_BACKBONES = "canet.training.convolutions"


def load(folder: str | os.PathLike[str], allow: Iterable[str] = (), *, backbone: Any = None) -> Any:
    """Open a saved model or assessor. No code is read from it.

    Args:
        folder: What ``save`` wrote, or the ``model`` folder of a run.
        allow: What the model may load besides. One with your own backbone opens only if this names
            the backbone's module, and one with a pretrained learner only if it has that learner's
            name.
        backbone: For a ``DeepCaNet`` whose backbone cannot be built from its class alone, a module
            of the same form. Its copies take the saved weights, and ``allow`` is not needed.

    Returns:
        The fitted object, of the class that was saved.
    """
    saved = migrate(*read_model(Path(folder)))
    allowed = [allow] if isinstance(allow, str) else list(map(str, allow))
    pretrained.require_allowed(saved, allowed, folder)
    if backbone is not None:
        return _restored(saved, folder).with_backbone(backbone)
    plugins.require_allowed(plugins.targets(saved["state"]), [*allowed, _OWN_BACKBONES], folder)
    return _restored(saved, folder)


def load_to_save(folder: Path) -> Any:
    """Nothing that the model names is imported until it predicts, and so it must not predict."""
    return _restored(migrate(*read_model(folder)), folder)


def _restored(saved: dict[str, Any], folder: str | os.PathLike[str]) -> Any:
    if any(plugins.targets(saved["state"])):
        import_module("canet.training.frozen")
    import_module("canet.model.retired")
    import_module("canet.forecasting.retired")
    if home := _HOMES.get(saved["kind"]):
        import_module(f"canet.{home}")
    if saved["kind"] not in ESTIMATORS:
        raise CaNetError(f"{folder} holds a {saved['kind']!r}; import the module that defines it")
    return ESTIMATORS[saved["kind"]].from_saved(with_records(saved, Path(folder)))
