# The text of `canet --help`.
app_name: canet
header: ""
footer: ""
template: |
  CaNet: narrow prediction intervals for tables, each with the probability that it is right.

  Usage: canet [-m] [key=value ...]        (in a checkout: python run.py ...)

  Write simulated tables to try the commands on, into examples/
    canet task=examples
  Train, test and report (task=train, the default)
    canet data=table data.path=examples/houses.csv data.target=price
    canet data=concrete level=0.9 logger=wandb
    canet data=concrete model=canet_paper model.lambda1=13
    canet data=concrete model._target_=mine.Method 'levels=[0.5,0.8]'
  Add intervals to new rows (RUN is the folder of a training run)
    canet task=predict load=RUN/model input=examples/new_houses.csv output=intervals.csv
    canet task=predict load=RUN/model input=examples/new_houses.csv side=upper 'quantiles=[0.1,0.5]' 'above=[400000]'
  Say why each interval is as wide as it is (or: explain=prediction)
    canet task=predict load=RUN/model input=examples/new_houses.csv explain=width
  Accept the rows that are surely within a tolerance (a number, a share or a column), and refer the rest
    canet data=table data.path=examples/houses.csv data.target=price within=10% accept=0.9
    canet task=predict load=RUN/model input=examples/new_houses.csv within=10% accept=0.9
  Give an interval for each group's sum, or with 'totals=[]' for the sum of all rows
    canet task=predict load=RUN/model input=examples/new_houses.csv 'totals=[town]'
  Score a saved model, with a full report
    canet task=test load=RUN/model input=examples/later_houses.csv
  Check for drift and adapt a model, as outcomes arrive
    canet task=update load=RUN/model input=examples/later_houses.csv
  Check new rows for a shift before their outcomes are known (with fail_on_alarm=true, both exit with 3 on an alarm)
    canet task=monitor load=RUN/model input=examples/new_houses.csv
  Write an MLflow model, to serve or to score on Spark
    canet task=export load=RUN/model output=served
  Forecast many series from their own history (also: data.past, data.season)
    canet data=table data.path=examples/sales.csv data.target=units data.time=week 'data.series=[store]' data.horizon=8
    canet task=predict load=RUN/model
  Find where another tool's intervals fail (columns y, lower, upper and features)
    canet task=assess input=theirs.csv
  Score another tool's coverage estimate, or compare estimators against a known truth
    canet task=assess input=theirs.csv data.coverage=confidence
    canet -m task=assess assessor=default,head,boosted,constant data=simulated data.dimension=10
  Find the paper's lambdas for a level, then train with them
    canet task=tune data=plant level=0.9
  Sweep, or repeat one of the paper's experiments
    canet -m model=canet_paper model.lambda1=1,2,4 seed=0,1 hydra/launcher=joblib
    canet -m data=suite data.path=tables.csv data.name=a,b model=canet,qrf data.split=0,1,2
    canet -m experiment=figure2
  Rebuild a report, or draw one that report=false left out to save time
    canet task=report load=RUN_OR_SWEEP

  Choices
    data        synthetic1 synthetic2 synthetic3 simulated diabetes digits table suite datamodule
                boston concrete energy kin8nm plant protein wine yacht (downloaded once)
    model       canet canet_deep canet_paper nnkcde qrf split_conformal cqr qd_ens two_stage
                gaussian_ensemble mc_dropout
    assessor    default head boosted constant
    trainer     cpu gpu
    logger      csv wandb tensorboard mlflow
    experiment  table1 table2 table4 figure2 figure3

  Results go into outputs/. To list every key of a choice: canet data=table model=qrf --cfg job
