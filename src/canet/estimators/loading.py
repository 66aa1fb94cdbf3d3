"""From a saved model's folder to its estimator."""

import os
import pkgutil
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


def load(folder: str | os.PathLike[str], allow: Iterable[str] = ()) -> Any:
    """Open a saved model or assessor. No code is read from it.

    Args:
        folder: What ``save`` wrote, or the ``model`` folder of a run.
        allow: What the model may load besides. One with your own backbone opens only if this names
            the backbone's module, and one with a pretrained learner only if it has that learner's
            name.

    Returns:
        The fitted object, of the class that was saved.
    """
    saved = migrate(*read_model(Path(folder)))
    allowed = [allow] if isinstance(allow, str) else list(map(str, allow))
    pretrained.require_allowed(saved, allowed, folder)
    plugins.require_allowed(plugins.targets(saved["state"]), allowed, folder)
    return _restored(saved, folder)


def load_to_save(folder: Path) -> Any:
    """Nothing that the model names is imported until it predicts, and so it must not predict."""
    return _restored(migrate(*read_model(folder)), folder)


def _restored(saved: dict[str, Any], folder: str | os.PathLike[str]) -> Any:
    if any(plugins.targets(saved["state"])):
        import_module("canet.training.backbones")
    import_module("canet.estimators.regressor")  # the usual kind, which spares the search below
    import_module("canet.model.retired")
    if saved["kind"] not in ESTIMATORS:
        for package in map(import_module, ("canet.estimators", "canet.baselines")):
            for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
                import_module(module.name)
    if saved["kind"] not in ESTIMATORS:
        raise CaNetError(f"{folder} holds a {saved['kind']!r}; import the module that defines it")
    return ESTIMATORS[saved["kind"]].from_saved(with_records(saved, Path(folder)))
