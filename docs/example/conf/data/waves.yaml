# data=waves calls the function waves in mine.py with these arguments.
_target_: mine.waves
rows: 1000
split: 0
