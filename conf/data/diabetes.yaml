_target_: canet.data.catalog.load_dataset
name: diabetes
split: 0
