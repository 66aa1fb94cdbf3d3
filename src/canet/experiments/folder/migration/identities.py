"""Stored folders bear their jobs' identities, so neither a move nor a new key may change one."""

from typing import Any

from canet.experiments.folder.migration.configs import first_name

_NETWORK = (
    "members width depth activation optimizer lr weight_decay schedule batch_size steps_per_epoch "
    "scale_target"
)
_PAPER = f"{_NETWORK} lambda1 lambda3 lambda3_schedule lambda3_start"
# By group or by first ``_target_``, the keys that it was first released with. They count even when
# null, so no line here may ever change.
_FIRST_KEYS = {
    "": "task level seed load input output epsilon rung",
    "trainer": "accelerator devices max_epochs precision",
    "canet.data.catalog.load_dataset": "name split paper",
    "canet.data.table.load_table": (
        "path target split test_share lower upper encoding separator header sheet decimal dayfirst "
        "drop numbers categories dates missing"
    ),
    "canet.datasets.simulated.simulate": "dimension irrelevant noise rows test_rows shift split",
    "canet.methods.regressor.CaNetRegressor": (
        "calibration calibration_share trees support minimum maximum lambda1 lambda2 lambda3 "
        "members"
    ),
    "canet.methods.paper.PaperCaNet": f"{_PAPER} lambda2",
    "canet.methods.baselines.nnkcde.NNKCDE": "max_neighbours",
    "canet.methods.baselines.qd_ens.QualityDrivenEnsemble": _PAPER,
    "canet.methods.baselines.qrf.QuantileForest": "trees leaf_rows feature_share",
    "canet.methods.baselines.split_conformal.SplitConformal": f"{_NETWORK} calibration_share",
    "canet.methods.baselines.two_stage.TwoStage": _PAPER,
    "canet.estimators.baselines.cqr.ConformalizedQuantiles": (
        f"{_NETWORK} backbone calibration_share"
    ),
    "canet.model.assessment.Default": "",
    "canet.model.assessors.boosted.Boosted": "leaves lr rounds",
    "canet.model.assessors.constant.Constant": "",
    "canet.model.assessors.head.Head": "stretches members width depth lr weight_decay sparsity",
}


def as_first_released(settings: dict[str, Any], group: str = "") -> dict[str, Any]:
    """With each ``_target_`` under its first name, and without the later keys that are null."""
    if target := settings.get("_target_"):
        group = first_name(str(target))
        settings = settings | {"_target_": group}
    if group not in _FIRST_KEYS:
        return settings
    return {
        key: as_first_released(value, key) if isinstance(value, dict) else value
        for key, value in settings.items()
        if value not in (None, {}) or key in _FIRST_KEYS[group].split()
    }
