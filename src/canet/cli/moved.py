"""Where the ``_target_`` of an earlier release's config is now, so that old runs still repeat."""

MOVED = {
    "canet.data.catalog.load_dataset": "canet.datasets.catalog.load_dataset",
    "canet.data.table.load_table": "canet.datasets.table.load_table",
    "canet.experiments.dashboard.Dashboard": "canet.runs.loggers.dashboard.Dashboard",
    "canet.experiments.dashboard.WandbDashboard": "canet.runs.loggers.wandb.WandbDashboard",
    "canet.runs.dashboard.Dashboard": "canet.runs.loggers.dashboard.Dashboard",
    "canet.runs.wandb_dashboard.WandbDashboard": "canet.runs.loggers.wandb.WandbDashboard",
    "canet.runs.mlflow_dashboard.MlflowDashboard": "canet.runs.loggers.mlflow.MlflowDashboard",
    "canet.methods.regressor.CaNetRegressor": "canet.estimators.regressor.CaNetRegressor",
    "canet.methods.paper.PaperCaNet": "canet.estimators.paper.PaperCaNet",
} | {
    f"canet.methods.baselines.{name}": f"canet.estimators.baselines.{name}"
    for name in (
        "nnkcde.NNKCDE",
        "qd_ens.QualityDrivenEnsemble",
        "qrf.QuantileForest",
        "split_conformal.SplitConformal",
        "two_stage.TwoStage",
    )
}
