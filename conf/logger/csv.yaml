# Sends nothing anywhere. Every run writes `history.csv` and `metrics.json` into its folder.
_target_: canet.experiments.loggers.dashboard.Dashboard
