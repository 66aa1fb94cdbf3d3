# TensorBoard. It needs the extra `tensorboard`.
_target_: pytorch_lightning.loggers.TensorBoardLogger
save_dir: null # Where the events go. Null means the run's folder, where a resumed job continues them.
name: tensorboard # The folder for the events, inside `logger.save_dir`.
version: "" # A further folder inside that one. The empty text makes none.
default_hp_metric: false # Whether Lightning logs its placeholder metric `hp_metric`.
