# submitit_slurm, sized for one CaNet job. Add hydra.launcher.partition and .account as needed.
defaults: [submitit_slurm, _self_]

cpus_per_task: 2
mem_gb: 8
timeout_min: 120
array_parallelism: 64
gres: null # gpu:1, together with trainer=gpu
