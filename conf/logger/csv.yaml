# history.csv and metrics.json are always written, so this adds nothing.
_target_: canet.runs.loggers.dashboard.Dashboard
