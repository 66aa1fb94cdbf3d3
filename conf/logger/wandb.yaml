_target_: canet.experiments.dashboard.WandbDashboard
project: canet
entity: null
mode: ${oc.env:WANDB_MODE,online} # or offline
