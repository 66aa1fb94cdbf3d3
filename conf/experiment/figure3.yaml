# @package _global_
# The joint coverage head against a second network, on Protein.
hydra:
  mode: MULTIRUN
  sweep:
    dir: outputs/figure3
  sweeper:
    params:
      data: protein
      model: canet_paper,two_stage
      data.split: range(3)
