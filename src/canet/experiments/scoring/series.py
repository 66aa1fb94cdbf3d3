"""How each series fared, if the table holds several."""

import numpy as np

from canet.evaluation.evaluation import TableEvaluation
from canet.experiments.scoring.run import Contents
from canet.forecasting.results import series_in_words, series_table


def by_series(test: TableEvaluation) -> tuple[Contents, list[str]]:
    """The table, and its sentence in the verdict."""
    if test.series is None or len(labels := test.series.labels or []) < 2:
        return Contents(), []
    names = np.array(labels, dtype=object)[test.series.values.astype(int)]
    table = series_table(test.rows.assign(series=names), test.level)
    facts = {"short_series": int((table["cp_high"] < test.level).sum())}
    return Contents(facts, {"by_series": table}), [series_in_words(table, test.level)]
