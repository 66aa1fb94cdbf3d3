_target_: canet.data.catalog.load_dataset
name: plant
split: 0
paper: {lambda1: 3.3, lambda3: 700}
