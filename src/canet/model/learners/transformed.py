"""Another learner, on a power of the target and on unskewed inputs, which tame long tails."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from canet.data.sampling import sample_rows
from canet.data.tables.scaling import Scale
from canet.model.learners.learner import Effort, Estimate, FoldRows, Learner, Predictor
from canet.model.learners.ridge import fit_ridges
from canet.saving.format import record

_SKEWED = 1.0
_POWERS = (1, 0.5, 0)
_LEAST_GAIN = 0.03  # in log likelihood for each row


def box_cox(values: np.ndarray, power: float) -> np.ndarray:
    return np.log(values) if power == 0 else values**power


def offset_of(y: np.ndarray) -> float:
    """Outcomes near zero would otherwise lie far below the rest, and rule the fit."""
    return max(0.05 * float(y.mean()) - float(y.min()), 0) if y.any() else 1.0


@record("untransformed")
@dataclass(frozen=True)
class Untransformed:
    """A predictor of the standardised ``(y + offset) ** power``, as one of the mean of y."""

    predictor: Predictor
    power: float  # 0 stands for the logarithm
    offset: float
    inner_scale: Scale
    most: float  # of the transformed value, since an extrapolated one could be huge
    smearing: float  # the mean of a value, over the value of its mean transform
    scale: Scale

    def predict(self, features: np.ndarray) -> Estimate:
        estimate = self.predictor.predict(features)
        inner = np.minimum(self.inner_scale.restore(estimate.mean), self.most)
        y = np.exp(inner) if self.power == 0 else inner.clip(0) ** (1 / self.power)
        mean = (self.smearing * y - self.offset - self.scale.mean) / self.scale.sd
        return estimate._replace(mean=mean)


@record("unskewing")
@dataclass(frozen=True)
class Unskewing:
    """Each listed input becomes ``(asinh((x - origin) / width) - mean) / sd``."""

    inputs: np.ndarray
    origin: np.ndarray
    width: np.ndarray
    mean: np.ndarray
    sd: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray) -> Self:
        sample = features[sample_rows(len(features), 20_000)].astype(float)
        origin, centred = sample.min(0), sample - sample.mean(0)
        graded = ((sample > origin) & (sample < sample.max(0))).any(0)
        inputs = np.flatnonzero(graded & ((centred**3).mean(0) > _SKEWED * centred.std(0) ** 3))
        above = sample[:, inputs] - origin[inputs]
        width = np.array([0.5 * np.median(own[own > 0]) for own in above.T])
        logs = np.arcsinh(above / width)
        return cls(inputs, origin[inputs], width, logs.mean(0), logs.std(0))

    def transform(self, features: np.ndarray) -> np.ndarray:
        if not len(self.inputs):
            return features
        result, logs = (
            features.copy(),
            np.arcsinh((features[:, self.inputs] - self.origin) / self.width),
        )
        # Below the training range the curve is at its steepest, and must not run away.
        result[:, self.inputs] = (logs.clip(-0.5) - self.mean) / self.sd
        return result


@record("on unskewed")
@dataclass(frozen=True)
class OnUnskewed:
    predictor: Predictor
    unskewing: Unskewing

    def predict(self, features: np.ndarray) -> Estimate:
        return self.predictor.predict(self.unskewing.transform(features))


@dataclass
class TransformedLearner(Learner):
    learner: Learner
    unskewed: bool = False
    power: float | None = None  # None: the one that each fold's rows chose

    def __post_init__(self) -> None:
        self.name = self.learner.name + (" on the logarithm" if self.power == 0 else "")
        self.cost, self.steady = self.learner.cost, self.learner.steady
        self.signals, self.fallback = self.learner.signals, self.learner.fallback
        self.needs_calling_thread = self.learner.needs_calling_thread

    def fit_each(self, folds: Iterable[FoldRows], effort: Effort) -> list[Predictor]:
        ways_back = []

        def transformed(rows: FoldRows) -> FoldRows:
            unskewing = Unskewing.fit(rows.features) if self.unskewed else None
            features = unskewing.transform(rows.features) if unskewing else rows.features
            power = rows.power if self.power is None or rows.scale.low < 0 else self.power
            y, scale, offset = rows.y, rows.scale, offset_of(rows.outcomes)
            if power != 1:
                values = box_cox(rows.outcomes + offset, power)
                y = (scale := Scale.fit(values)).standardize(values)
            ways_back.append(partial(_restored, rows.sample(500), unskewing, power, offset, scale))
            return replace(rows, features=features, y=y, scale=scale)

        predictors = self.learner.fit_each(map(transformed, folds), effort)
        return [back(each) for back, each in zip(ways_back, predictors, strict=True)]


def _restored(
    rows: FoldRows,
    unskewing: Unskewing | None,
    power: float,
    offset: float,
    inner_scale: Scale,
    predictor: Predictor,
) -> Predictor:
    """As a predictor of the standardised outcome from the inputs as they were."""
    if unskewing and len(unskewing.inputs):
        predictor = OnUnskewed(predictor, unskewing)
    if power == 1:
        return predictor
    most = float(box_cox(np.array(2 * (rows.scale.high + offset)), power))
    plain = Untransformed(predictor, power, 0, inner_scale, most, 1, Scale.identity())
    fitted = rows.weights @ plain.predict(rows.features).mean
    smearing = float(rows.weights @ (rows.outcomes + offset) / fitted) if fitted > 0 else 1.0
    return replace(plain, offset=offset, smearing=smearing, scale=rows.scale)


def choose_power(rows: FoldRows) -> float:
    """For a target that is never negative, the power under which a ridge is the most likely."""
    rows = rows.sample(5_000)
    if rows.scale.low < 0 or np.mean((rows.y - rows.y.mean()) ** 3) <= rows.y.std() ** 3:
        return 1
    y, powers = rows.outcomes + offset_of(rows.outcomes), np.array(_POWERS)
    unskewed = replace(rows, features=Unskewing.fit(rows.features).transform(rows.features))
    errors = fit_ridges(unskewed, np.column_stack([box_cox(y, power) for power in powers]))[1]
    stretch = np.log(np.where(powers, powers, 1)) + (powers - 1) * np.log(y).mean()
    costs = np.log(errors.clip(1e-300)) / 2 - stretch + _LEAST_GAIN * (powers != 1)
    return _POWERS[costs.argmin()]
