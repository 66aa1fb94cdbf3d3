"""CaNet as published. ``estimators/paper.py`` puts these parts together.

heads.py        Figure 1: the predictor module and the Ca-Module
loss.py         Equations 3.1 to 3.5
lambdas.py      The lambdas of 3.5, and how lambda3 rises in training
module.py       The LightningModule: training, validation, and the ensemble's mean (3.6)
metrics.py      CP, IW, AC and the ECE (Definition A.5), for torchmetrics
datamodule.py   The LightningDataModules: data sets, splits, scaling and batches
ensemble.py     The order of the bounds (C.2), and 3.6 on a saved model's arrays
tuning.py       Algorithm 1
checkpoints.py  Migrations of stored weights
"""
