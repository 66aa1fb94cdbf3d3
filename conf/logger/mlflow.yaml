_target_: canet.runs.loggers.mlflow.MlflowDashboard
tracking_uri: null # MLFLOW_TRACKING_URI, or else mlflow.db in the run's or the sweep's folder
experiment_name: canet
tags: null
timeout: null # 30 s, for which an outage may hold the end of a job
