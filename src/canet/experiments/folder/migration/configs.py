"""The ``_target_``s of stored configs, and of users' own files that copied them."""

from typing import Any

# By today's name, the names that releases gave it, of which the earliest comes first.
_EARLIER_NAMES = {
    "data.sets.catalog.load_dataset": "data.catalog.load_dataset datasets.catalog.load_dataset",
    "data.sets.table.load_table": "data.table.load_table datasets.table.load_table",
    "data.sets.simulated.simulate": "datasets.simulated.simulate",
    "estimators.regressor.CaNetRegressor": "methods.regressor.CaNetRegressor",
    "estimators.paper.PaperCaNet": "methods.paper.PaperCaNet",
    **{
        f"baselines.{name}": f"methods.baselines.{name} estimators.baselines.{name}"
        for name in (
            "nnkcde.NNKCDE",
            "qd_ens.QualityDrivenEnsemble",
            "qrf.QuantileForest",
            "split_conformal.SplitConformal",
            "two_stage.TwoStage",
        )
    },
    "baselines.cqr.ConformalizedQuantiles": "estimators.baselines.cqr.ConformalizedQuantiles",
    "assessors.default.Default": "model.assessment.Default",
    "assessors.boosted.Boosted": "model.assessors.boosted.Boosted",
    "assessors.constant.Constant": "model.assessors.constant.Constant",
    "assessors.head.Head": "model.assessors.head.Head",
    "experiments.loggers.dashboard.Dashboard": (
        "experiments.dashboard.Dashboard runs.dashboard.Dashboard runs.loggers.dashboard.Dashboard"
    ),
    "experiments.loggers.wandb.WandbDashboard": (
        "experiments.dashboard.WandbDashboard runs.wandb_dashboard.WandbDashboard "
        "runs.loggers.wandb.WandbDashboard"
    ),
    "experiments.loggers.mlflow.MlflowDashboard": (
        "runs.mlflow_dashboard.MlflowDashboard runs.loggers.mlflow.MlflowDashboard"
    ),
}
_TODAYS = {
    f"canet.{earlier}": f"canet.{today}"
    for today, names in _EARLIER_NAMES.items()
    for earlier in names.split()
}


def todays_targets(settings: Any) -> Any:
    """``settings`` may be nested, or have dotted keys."""
    if isinstance(settings, list):
        return [todays_targets(item) for item in settings]
    if not isinstance(settings, dict):
        return settings
    return {
        key: _TODAYS.get(str(value), value)
        if str(key).endswith("_target_")
        else todays_targets(value)
        for key, value in settings.items()
    }


def first_name(target: str) -> str:
    return next((earlier for earlier, today in _TODAYS.items() if today == target), target)
