# @package _global_
# The paper's joint coverage head against a second network, on Protein.
hydra:
  mode: MULTIRUN # Makes the command a sweep, even without `-m`.
  sweep:
    dir: outputs/figure3 # The sweep's folder.
  sweeper:
    params:
      data: protein # The data sets to sweep.
      model: canet_paper,two_stage # The methods to sweep.
      data.split: range(3) # The splits to sweep.
