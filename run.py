"""The `canet` command, for a checkout.

To follow `model=canet_paper` to the paper's loss, read these files in src/canet:
experiments/tasks/train.py, estimators/paper.py, paper/module.py and paper/loss.py.
"""

from canet.cli.main import main

if __name__ == "__main__":
    main()
