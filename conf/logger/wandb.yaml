# Weights & Biases. Null leaves a key to W&B's own settings and its `WANDB_` variables.
_target_: canet.experiments.loggers.wandb.WandbDashboard
project: null # The W&B project. It is `canet` if W&B names none either.
entity: null # The W&B user or team that owns the project.
mode: null # `online`, `offline` or `disabled`.
tags: null # A list of tags for the run.
timeout: null # The seconds for which a server that does not answer may hold up the start of a job, and its end. Null means 30.
