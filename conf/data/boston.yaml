_target_: canet.data.catalog.load_dataset
name: boston
split: 0
paper: {lambda1: 6.0, lambda3: 1800}
