# @package _global_
# Estimated against exact coverage on the synthetic sets.
hydra:
  mode: MULTIRUN # Makes the command a sweep, even without `-m`.
  sweep:
    dir: outputs/figure2 # The sweep's folder.
  sweeper:
    params:
      data: synthetic1,synthetic2,synthetic3 # The data sets to sweep.
      model: canet_paper,canet # The methods to sweep.
      data.split: range(3) # The splits to sweep.
