# null leaves a key to W&B's own settings and WANDB_ variables.
_target_: canet.runs.loggers.wandb.WandbDashboard
project: null # canet, if W&B names none
entity: null
mode: null # online, offline or disabled
tags: null
timeout: null # 30 s, for which an outage may hold the start of a job, and its end
