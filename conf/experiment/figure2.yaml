# @package _global_
# Estimated against exact coverage on the synthetic sets.
hydra:
  mode: MULTIRUN
  sweep:
    dir: outputs/figure2
  sweeper:
    params:
      data: synthetic1,synthetic2,synthetic3
      model: canet_paper,canet
      data.split: range(3)
