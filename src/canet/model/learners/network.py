"""An ensemble of perceptrons. The members of all folds are trained as one stack."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from canet.data.rows import Rows
from canet.data.schemes import Fold, scheme_of
from canet.model.learners.learner import Effort, Estimate, FoldRows, Learner, Predictor
from canet.saving.format import record
from canet.training.network import Network


@record("mean network")
@dataclass(frozen=True)
class MeanNetwork:
    network: Network
    # The least and greatest of each input. A network's slope beyond them is an accident of its
    # training, so trends are left to the ridges.
    input_range: np.ndarray | None = None

    def predict(self, features: np.ndarray) -> Estimate:
        if self.input_range is not None:  # np.clip is slower, with arrays as its limits.
            features = np.minimum(np.maximum(features, self.input_range[0]), self.input_range[1])
        return Estimate(self.network.outputs(features, lambda each: each[:, 0].mean(0)))


class NetworkLearner(Learner):
    name = "network"
    cost = 6
    needs_calling_thread = True

    def fit_each(self, folds: Iterable[FoldRows], effort: Effort) -> list[Predictor]:
        from canet.model.learners.network_module import HuberModule
        from canet.training.fitting import fit_network

        recipe, training = effort
        # Each fold has its own inputs and scale, so the stack reads their tables end to end.
        tables = [rows.sample(recipe.most_network_rows) for rows in folds]
        starts, inner = np.cumsum([0, *map(len, tables)]), []
        for number, rows in enumerate(tables):
            fold = rows.scheme.stopping_fold(recipe.stopping_share / 2, training.seed + number)
            inner.append(Fold(*(starts[number] + own for own in fold)))
        parts = zip(*((rows.features, rows.y, rows.weights) for rows in tables), strict=True)
        features, y, weight = (
            part[0] if len(part) == 1 else np.concatenate(part) for part in parts
        )
        stack = Rows(features, y, scheme_of(len(y)), None if tables[0].weight is None else weight)
        settings = recipe.centre_network(len(tables))
        # Each member stops by its own fold's rows alone, or other folds' rows would have a say.
        settings["count"] = settings["members"]
        network = fit_network(HuberModule, stack, inner, training, stage=self.name, **settings)
        members = (range(at, network.members, len(tables)) for at in range(len(tables)))
        ranges = (np.stack([rows.features.min(0), rows.features.max(0)]) for rows in tables)
        return list(map(MeanNetwork, map(network.select, members), ranges))
