# Trains on the processor. Any other argument of Lightning's Trainer can be added, as in `+trainer.gradient_clip_val=1`.
accelerator: cpu # Lightning's kind of device.
devices: 1 # The number of devices. One fit can use only one.
max_epochs: null # The epochs of each network. Null means 20, but 10 for `model=canet` on a table, and 6 with `model.effort=quick`.
precision: null # Lightning's precision, such as `64-true`. Null means `32-true`.
