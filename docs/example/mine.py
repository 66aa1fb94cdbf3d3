"""Your own backbone, loss, callback and data set. The files in conf/ name them by _target_."""

import numpy as np
import pandas as pd
import pytorch_lightning as pl
import torch
from scipy.stats import laplace
from torch import nn
from torch.nn import functional

import canet


class Residual(nn.Module):
    """A backbone: it maps (rows, features) to (rows, width), and CaNet adds the two heads."""

    def __init__(self, n_features, width=32, dropout=0.0):
        super().__init__()
        self.first = nn.Linear(n_features, width)
        self.block = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Dropout(dropout)
        )

    def forward(self, features):
        hidden = functional.gelu(self.first(features))
        return hidden + self.block(hidden)


class IntervalScore(nn.Module):
    """A loss: the interval score for the bounds, plus cross-entropy for the coverage head."""

    def __init__(self, level, assessment=0.01):
        super().__init__()
        self.penalty, self.assessment = 2 / (1 - level), assessment

    def forward(self, interval, y):
        lower, upper, logit = interval  # each is (members, rows)
        outside = (lower - y).relu() + (y - upper).relu()
        score = upper - lower + self.penalty * outside
        surprise = functional.binary_cross_entropy_with_logits(
            logit, (outside == 0).to(logit), reduction="none"
        )
        return {"loss": score + self.assessment * surprise, "score": score}


class WeightNorm(pl.Callback):
    """A callback. What it logs appears in the run's history.csv and in its logger."""

    def on_train_epoch_end(self, trainer, pl_module):
        pl_module.log(
            "weight_norm", torch.nn.utils.parameters_to_vector(pl_module.parameters()).norm()
        )


def _outcomes(features):
    return laplace(np.sin(2 * features["a"]) + features["b"], 0.1 + 0.2 * features["a"].abs())


def _exact_coverage(features, lower, upper):
    return _outcomes(features).cdf(upper) - _outcomes(features).cdf(lower)


def waves(rows, split):
    """A data set. Each split is a fresh sample, and the true coverage of any bounds is known."""
    rng = np.random.default_rng(split)
    features = pd.DataFrame(rng.uniform(-2, 2, (2 * rows, 2)), columns=["a", "b"])
    target = pd.Series(_outcomes(features).rvs(random_state=rng), name="y")
    train, test = np.split(np.arange(2 * rows), 2)
    return canet.Dataset(
        "waves",
        features,
        target,
        train,
        test,
        split,
        generator="waves",
        exact_coverage=_exact_coverage,
    )
