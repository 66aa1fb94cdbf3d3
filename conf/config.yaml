defaults:
  - _self_
  - data: synthetic2
  - model: canet
  - assessor: null
  - trainer: cpu
  - logger: csv
  - experiment: null
  - override hydra/help: canet
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

task: train # or tune, test, predict, update, monitor, assess, export, report, examples
level: 0.95 # the coverage to hold; task=test, predict, update and monitor default to the model's own
levels: null # [0.5,0.8]: further levels at which the one fit is scored, in levels.csv
seed: 0 # of initialisation and batch order; data.split seeds the split

load: null # a saved model for task=test, predict, update, monitor and export; a run or a sweep for task=report
input: null # the table for task=test, predict, update, monitor and assess; a forecaster may need none
allow: null # the modules that a saved model may import for its backbone
output: null # where task=predict, export or examples writes; by default the run's folder, or examples/
side: null # task=predict: both, or upper or lower for a one-sided bound
quantiles: null # task=predict: [0.1,0.5] adds the columns q0.1 and q0.5
above: null # task=predict: [100] adds p_above_100; a column's name gives each row its own threshold
totals: null # task=predict: [region] writes an interval for each region's sum; [] for one total
within: null # bounds at this distance from the prediction: a number, a share such as 10%, or a column
accept: null # 0.9 adds the column accepted, so that 90% of the accepted rows are inside their bounds
explain: null # task=predict: width or prediction adds the column why, with each row's largest shares
fail_on_alarm: null # task=monitor and update: true exits with status 3 on a shift or a drift
assessor: null # task=assess: default, head, boosted or constant; assessor._target_ names your own class

callbacks: {} # Lightning's: +callbacks.NAME._target_=...
objective: null # the validation figure that a job returns to a sweeper: interval_score, or brier_skill for task=assess
on_change: null # if a finished job's code or data have changed: stop, rerun or keep
ece_bins: null # the paper's min(rows // 50 + 1, 20)
ece_binning: null # equal_width, or equal_mass
audit: null # groups whose coverage is always reported: [region,age>65,sex=F&region=north]
report: null # false leaves a job's page to task=report load=JOB
figures: null # pdf, svg or png: also save each figure as a file

epsilon: 0.01 # task=tune: how far AC may be from CP
jobs_per_gpu: 1 # with hydra/launcher=joblib trainer=gpu
progress: null # progress bars: true, false, or null for on a terminal only
checkpoint_seconds: 30

hydra:
  job:
    name: canet
    chdir: false
  # CaNet writes .hydra itself, once it knows that the folder is not another run's.
  output_subdir: null
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  sweep:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}-sweep
    subdir: "${job_folder:}"
  callbacks:
    sweep:
      _target_: canet.cli.sweep.SweepCallback
