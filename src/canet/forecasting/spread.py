"""The distribution of a forecast's error.

It starts from the errors that smoothing made on the row's own series, and backtests correct that as
far as their few separate trials bear out. A network, as plain tables have, scored worse, and moved
with its seed.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from canet.data.rows import Rows
from canet.data.tables.scaling import Scale
from canet.forecasting import lags
from canet.forecasting.pretrained import Pretrained
from canet.forecasting.readers import SIGNS
from canet.model.errors.density import Context
from canet.model.errors.glm import fit_glm, laplace, linear
from canet.predictions.mixture import Mixture
from canet.predictions.support import Support
from canet.saving.format import record

_OUT_OF_SAMPLE = 1.04  # Smoothing was chosen on the errors that it reports.
_PRIOR_TRIALS = 20  # what a series' own errors are worth, against the backtests
# A bell with long tails, in mean absolute errors: weights, locations and scales.
_BELL = np.array([[0.1, 0.4, 0.4, 0.1], [-1.65, -0.45, 0.45, 1.65], [0.8, 0.42, 0.42, 0.8]])
_REACH = 2.02  # within which it holds nine tenths
_SHARES = np.linspace(0, 1, 5)  # that a pretrained model may have


@record("forecast spread")
@dataclass(frozen=True)
class ForecastSpread:
    signs: int  # the place of the reader's first input,
    first: int  # and of the first of ``lags``'
    scale: Scale  # of the blend's centre
    coefficients: np.ndarray
    seen: np.ndarray  # the least, the mean and the greatest of each input in the backtests
    factor: float
    skew: float  # 1 if errors are shares of a value that is never negative, and 0 if amounts
    pretrained: int | None = None  # the place of that model's first input
    pretrained_share: float = 0.0
    # How much wider than all that the backtests were, and how much of it is believed.
    tested: float = 1.0
    trust: float = 1.0

    def _read(self, context: Context) -> tuple[np.ndarray, np.ndarray]:
        """The spread to start from, in each row's own scale; and what may correct it."""
        signs = np.exp(context.features[:, self.signs : self.signs + SIGNS].astype(float))
        (error, recent, doubt, effect), history = signs.T, context.features[:, self.first :]
        size = np.abs(context.centre) / context.widening
        start = 0.7 * error + 0.3 * recent + 0.5 * doubt
        start += context.piled * (0.45 * size + 0.01 - start)
        roughness = history[:, lags.places("difficulties")][:, : lags.ROUGHNESSES]
        logs = [roughness, history[:, lags.places("long scale")]]
        inputs = [
            np.log(recent / error),
            np.log1p(effect / start),
            np.log(context.disagreement * self.scale.sd / start + 0.1),
            np.log1p(np.abs(self.scale.restore(context.signals[:, 0])) / start),
            np.log((size / start).clip(max=30) + 0.3),
            history[:, lags.places("step")],
            np.column_stack([np.zeros(len(start)), *logs]) - np.log(start)[:, None],
        ]
        piled = np.broadcast_to(context.piled, len(start))[:, None]
        counted = piled * np.log1p(1 / np.abs(context.centre).clip(1))[:, None]
        return start, np.hstack([np.column_stack(inputs) * (1 - piled), piled, counted])

    def encode(self, context: Context) -> np.ndarray:
        return self._centred(self._read(context)[1])

    def _centred(self, inputs: np.ndarray) -> np.ndarray:
        least, mean, most = self.seen
        centred: np.ndarray = (inputs.clip(least, most) - mean).astype(np.float32)
        return centred

    def units(self, context: Context) -> np.ndarray:
        """Each row's mean absolute error."""
        start, inputs = self._read(context)
        learnt = np.exp(linear(self._centred(inputs), self.coefficients))
        units: np.ndarray = self.factor ** (1 - context.piled) * context.widening * start * learnt
        return units

    prices = units

    def _own(self, context: Context, units: np.ndarray, times: np.ndarray | float) -> Mixture:
        (weight, location, scale), units = _BELL[..., None], units * times
        bend = self.skew * units / (context.centre.clip(0) + 1.2 * units) + 1e-9
        mixture = Mixture(
            weight.repeat(len(units), 1),
            context.centre + units * np.expm1(bend * location) / bend,
            units * scale * np.exp(bend * (location + 0.5 * scale * np.sign(location))),
        )
        if self.pretrained is None:
            return mixture
        # A mean of quantiles, as nearly as a mean of like components gives it.
        median, below, above = Pretrained.inputs_at(context.features, self.pretrained)
        assert context.frame
        reach = context.frame.scale * np.exp(np.where(location < 0, below, above)) * times / _REACH
        middle, share = context.frame.absolute(median), self.pretrained_share * (1 - context.piled)
        return Mixture(
            mixture.weight,
            mixture.location + share * (middle + reach * location - mixture.location),
            mixture.scale + share * (reach * scale - mixture.scale),
        )

    def predict(self, context: Context, folds: object = None) -> Mixture:
        """With ``folds``, for the backtests' own rows, which have set its few coefficients."""
        trust = 1 if folds else self.trust + (1 - self.trust) * context.piled
        return self._own(context, self.units(context), self.tested**trust)

    def describe(self) -> str:
        found = "The spread follows each series' own earlier errors, as backtests correct them."
        pooled = f" The pretrained model's quantiles weigh {self.pretrained_share:.2f}."
        return found + ("" if self.pretrained is None else pooled)

    @classmethod
    def fit(
        cls,
        signs: int,
        first: int,
        pretrained: int | None,
        scale: Scale,
        support: Support,
        cases: Rows,
        context: Context,
    ) -> Self:
        found = cls(signs, first, scale, np.empty(0), np.empty(0), 1.0, 0.0, pretrained)
        (start, inputs), trials = found._read(context), cases.scheme.separate
        weights, errors = cases.weights / len(cases), np.abs(cases.y - context.centre)
        seen = np.array([inputs.min(0), weights @ inputs, inputs.max(0)])
        design = np.column_stack([np.ones(len(cases)), inputs - seen[1]])
        precision = np.append(1e-9, np.full(inputs.shape[1], 0.01 + 0.5 / trials))
        offset = np.log(start * context.widening)
        coefficients = fit_glm(laplace, design, errors, offset, weights, precision)[1:]
        found = replace(
            found, coefficients=coefficients, seen=seen, trust=trials / (trials + _PRIOR_TRIALS)
        )
        # What the blend gains on smoothing is seen on the same rows, and so is surer.
        assert context.frame
        units, simple = found.units(context), np.abs(cases.y - context.frame.offset)
        blended, smoothed = (weights @ (each / units).clip(max=20) for each in (errors, simple))
        gain = blended / (smoothed + 1e-300)
        found = replace(found, factor=_OUT_OF_SAMPLE * float(np.clip(gain, 0.05, 1)))
        y = cases.y + support.whole * np.random.default_rng(0).uniform(-0.5, 0.5, len(cases))

        def judged(each: Self) -> tuple[float, float]:
            """The factor at which it holds nine tenths, and the logarithm of its score then."""
            units, times = each.units(context), 1.0
            for _ in range(4):
                lower, middle, upper = _rough_quantiles(each._own(context, units, times))
                ratios = (y - middle) / np.where(y < middle, lower - middle, upper - middle)
                needed = np.quantile(ratios, 0.9, weights=weights, method="inverted_cdf")
                times *= float(np.clip(needed, 0.1, 10)) ** 0.85
            lower = lower.clip(support.low)
            scores = upper - lower + 20 * np.maximum(lower - y, y - upper).clip(0)
            return times, float(np.log(weights @ (scores / units).clip(max=100)))

        def weighed(name: str, values: np.ndarray, prior: np.ndarray) -> float:
            costs = np.array([judged(replace(found, **{name: each}))[1] for each in values])
            return float(softmax(prior - 4 * trials * costs) @ values)

        if support.low == 0:
            skew = weighed("skew", np.array([0, 0.6, 1.2]), np.array([-2, -1, 0]))
            found = replace(found, skew=skew)
        if pretrained is not None:
            share = weighed("pretrained_share", _SHARES, -((_SHARES - 0.5) ** 2) * 20)
            found = replace(found, pretrained_share=share)
        return replace(found, tested=judged(found)[0])


def _rough_quantiles(mixture: Mixture) -> np.ndarray:
    """At 0.05, 0.5 and 0.95, of a mixture that was made from the bell."""
    (first, second, third, last), scale = mixture.location, mixture.scale
    out = (_REACH - _BELL[1, -1]) / _BELL[2, -1]
    return np.array([first - out * scale[0], (second + third) / 2, last + out * scale[-1]])
