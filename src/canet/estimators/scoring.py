"""The interval score, as scikit-learn's model selection takes it."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest

from canet.metrics.intervals import interval_score


class IntervalScorer:
    """Minus the interval score at the estimator's own level, so that greater is better."""

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        while isinstance(estimator, Pipeline) or hasattr(estimator, "best_estimator_"):
            if isinstance(estimator, Pipeline):
                X = estimator[:-1].transform(X) if len(estimator) > 1 else X
                estimator = estimator[-1]
            else:
                estimator = estimator.best_estimator_
        rows = estimator.predict_interval(X).assign(y=np.ravel(y))
        if sample_weight is not None:
            rows["weight"] = np.ravel(sample_weight)
        return -interval_score(rows, estimator.level)

    def _accept_sample_weight(self) -> bool:
        """Without metadata routing, scikit-learn asks this of each of several scorers."""
        return True

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def __repr__(self) -> str:
        return "canet.interval_scorer"


interval_scorer = IntervalScorer()
