# MLflow. It needs the extra `mlflow`. MLflow's telemetry is off, unless you set `MLFLOW_DISABLE_TELEMETRY=false`.
_target_: canet.experiments.loggers.mlflow.MlflowDashboard
tracking_uri: null # The server or database. Null means `MLFLOW_TRACKING_URI`, or else `mlflow.db` in the run's or the sweep's folder.
experiment_name: canet # The MLflow experiment that holds the runs.
tags: null # Tags for the run, as a list of names or as a mapping.
upload_model: false # Whether to upload the model too, as `task=export` writes it.
timeout: null # The seconds for which a server that does not answer may hold up a job. Null means 30.
