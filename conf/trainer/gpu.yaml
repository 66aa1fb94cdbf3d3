# Trains the networks on a GPU.
defaults: [cpu, _self_]

accelerator: gpu # Lightning's kind of device.
