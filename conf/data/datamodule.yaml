# Your own LightningDataModule, whose batches are `(x, y)` or `(x, y, unit)`.
_target_: canet.data.sets.datamodule.load_datamodule
module: null # Its `_target_`, with its own keys. The test rows are those of its test loader, or else of its validation loader.
split: 0 # Seeds the choice of test rows, if it has neither loader.
frozen: ${oc.select:model.frozen,false} # Whether to fit on the validation loader, whose rows a trained backbone has not seen. The default is `model.frozen`.
