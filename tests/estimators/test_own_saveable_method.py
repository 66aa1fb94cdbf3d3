"""A method that is written against the public names alone is fitted, saved and loaded."""

from dataclasses import dataclass

import numpy as np

import canet


@dataclass(frozen=True)
class Outcomes:
    y: np.ndarray


@dataclass(kw_only=True, eq=False, repr=False)
class Marginal(canet.IntervalMethod[Outcomes]):
    rule: str

    kind = "marginal quantiles"
    state_type = Outcomes

    def _fit(self, rows, training):
        return Outcomes(rows.y[~rows.held_out])

    def _predict(self, features, level):
        shares = [(1 - level) / 2, (1 + level) / 2, 0.5]
        values = *np.quantile(self.state_.y, shares, method=self.rule), np.nan
        return canet.Intervals(*(np.full(len(features), value) for value in values))


def test_it_keeps_its_settings_and_its_state(tmp_path):
    X = np.random.default_rng(0).random((200, 1))
    model = Marginal(rule="nearest", level=0.8).fit(X, X[:, 0])
    model.save(tmp_path / "model")
    loaded = canet.load(tmp_path / "model")
    seen = np.delete(X[:, 0], model.validation_.index)
    expected = np.quantile(seen, [0.1, 0.9], method="nearest")
    assert loaded.rule == "nearest"
    assert loaded.predict_interval(X[:1])[["lower", "upper"]].iloc[0].tolist() == expected.tolist()
