defaults:
  - _self_
  - data: synthetic2 # The data: a built-in set, `simulated`, your own `table` or `datamodule`, or one of a `suite` of tables.
  - model: canet # The method that makes the intervals.
  - assessor: null # The estimator of coverage for `task=assess`. Null means `default`, and `assessor._target_` names your own class.
  - trainer: cpu # Where the networks are trained: `cpu` or `gpu`.
  - logger: csv # Where a run's figures are sent, besides its folder.
  - experiment: null # A ready sweep that repeats a table or a figure of the paper.
  - override hydra/help: canet
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

# What to run.
task: train # What to do: `train`, `tune`, `test`, `predict`, `update`, `monitor`, `assess`, `export`, `report` or `examples`.
level: 0.95 # The share of outcomes that the intervals should hold. A task that loads a model uses the model's own level unless you give one.
levels: null # Further levels at which the one fit is scored, in `levels.csv`, such as `[0.5,0.8]`.
seed: 0 # Seeds the folds, the networks and the trees. `data.split` seeds the choice of test rows.

# What a task reads and writes, and what it adds to each row.
load: null # The saved model for `task=test`, `predict`, `update`, `monitor` and `export`, or the folder of a run or a sweep for `task=report`.
input: null # The table for `task=test`, `predict`, `update`, `monitor` and `assess`. A model with `data.horizon` can predict without one, if no column is known ahead.
allow: null # What a saved model may load besides itself: the module of your own backbone, or the name of its pretrained model.
output: null # Where `task=predict`, `export` or `examples` writes. Null means the run's folder, or `examples/` for `task=examples`.
side: null # For `task=predict`: `upper` or `lower` gives a one-sided bound, of a row or of a total. Null means `both`.
quantiles: null # For `task=predict`: `[0.1,0.5]` adds those quantiles of each outcome, as the columns `q0.1` and `q0.5`. A column's name gives each row its own share.
above: null # For `task=predict`: `[100]` adds the chance of an outcome above 100, as the column `p_above_100`. A column's name gives each row its own threshold.
totals: null # For `task=predict`: `[region]` writes an interval for each region's sum, and `[]` one for the sum of all rows.
samples: null # For `task=predict`: adds this many draws of each outcome, as the columns `sample_1`, `sample_2` and so on. `seed` seeds them.
within: null # Puts the bounds at this distance from the prediction: a number, a share such as `10%`, or a column.
accept: null # `0.9` adds the column `accepted`, which marks as many rows as it can while 90% of them are inside their bounds.
explain: null # For `task=predict`: `width` or `prediction` adds the column `why`, which names the columns that do most to it in each row.
fail_on_alarm: null # For `task=monitor` and `update`: `true` exits with status 3 if the rows have shifted or the errors have drifted.
assessor: null # Holds the keys of the assessor that is chosen above.

# How a run is followed, scored and reported.
callbacks: {} # Lightning callbacks, each added as `+callbacks.NAME._target_=CLASS`.
metrics: null # Your own torchmetrics, each added as `+metrics.NAME._target_=CLASS`. They score the test rows, and each epoch of a neural method.
objective: null # The validation metric that a job returns to a sweeper such as Optuna. Null means `interval_score`, or `integrated_brier` with `data.event`, or `brier_skill` for `task=assess`.
on_change: null # What to do with a finished job whose code or data have changed: `stop`, `rerun` or `keep`. Null means `stop`.
ece_bins: null # The number of bins of the expected calibration error (ECE). Null means the paper's `min(rows // 50 + 1, 20)`.
ece_binning: null # `equal_mass` gives each of those bins as many rows. Null means `equal_width`.
audit: null # Groups of rows whose coverage is always reported, such as `[region,age>65,sex=F&region=north]`.
report: null # `false` saves time by leaving out a job's page, which `task=report load=JOB` draws later.
figures: null # `pdf`, `svg` or `png` also saves each of the page's figures as a file.

# Tuning, and how jobs are run.
epsilon: 0.01 # For `task=tune`: how far the mean coverage estimate may be from the share of outcomes inside.
jobs_per_gpu: 1 # How many jobs share each GPU, with `hydra/launcher=joblib trainer=gpu`.
progress: null # Whether to show progress bars: `true` or `false`. Null shows them on a terminal only.
checkpoint_seconds: 30 # The seconds between the checkpoints from which an interrupted fit resumes.

# Hydra's own keys, as CaNet sets them.
hydra:
  job:
    name: canet # The application's name within Hydra.
    chdir: false # Stays false, so that relative paths start from the folder in which you run the command.
  output_subdir: null # Stays null: CaNet writes `.hydra` itself, once it knows that the folder is not another run's.
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f} # The run's folder.
  sweep:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}-sweep # The sweep's folder. A sweep that is run again into the same folder skips its finished jobs.
    subdir: "${job_folder:}" # Each job's folder inside it, which is named after the job's settings.
  # How a run is followed, scored and reported.
  callbacks:
    sweep:
      _target_: canet.cli.sweep.SweepCallback # Prepares a sweep and its summary. Leave it as it is.
