# Hydra's `submitit_slurm` launcher, sized for one CaNet job. It needs the extra `slurm`.
# Add `hydra.launcher.partition` and `hydra.launcher.account` as your cluster requires.
defaults: [submitit_slurm, _self_]

cpus_per_task: 2 # The cores for each job.
mem_gb: 8 # The memory for each job, in GB.
timeout_min: 120 # The time limit for each job, in minutes.
array_parallelism: 64 # The most jobs that run at once.
gres: null # Other resources for each job, such as `gpu:1` together with `trainer=gpu`.
