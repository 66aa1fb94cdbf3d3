"""What a forecaster's history holds, and where it ends, in words."""

import numpy as np

from canet.data.sets.dataset import Dataset
from canet.data.tables.encoding import Encoder
from canet.data.tables.times import written_times
from canet.errors import listed
from canet.forecasting.history import History

_MOST_NAMED = 10


def ended_in_words(history: History) -> str:
    if not (names := [history.name_of(series) for series in np.flatnonzero(history.ended)]):
        return ""
    return (
        f"{len(names):,} of {len(history.ends):,} series ended well before the others, and "
        f"{'is' if len(names) == 1 else 'are'} left out of the coming periods "
        f"({listed(names, _MOST_NAMED)}); to forecast one, give its rows"
    )


def history_notes(
    encoder: Encoder, before: History, after: History, data: Dataset, trained: bool
) -> list[str]:
    """What the learners saw and where the history ends, since a test sets the two apart."""
    start, end = written_times(encoder, after.times(np.array([before.end, after.end]), encoder))
    live = int((~after.ended).sum())
    notes = [
        f"{live:,} series {'is' if live == 1 else 'are'} forecast up to "
        f"{after.horizon:,} period{'s' if after.horizon > 1 else ''} ahead, with a season of "
        f"{after.season:,} (data.season)."
    ]
    notes += [f"{ended}."] if (ended := ended_in_words(after)) else []
    rolled = "forecast a horizon at a time, each time from the history until then"
    if not trained:
        return [*notes, f"The rows after {start} were {rolled}. The saved model is unchanged."]
    if not len(data.test):
        return [*notes, f"The learners were trained on all rows, and the history ends at {end}."]
    early, every_row = "", "data.test_share=0"
    if data.split > 0:
        early = " That is before the table's end, since data.split is above 0."
        every_row = f"data.split=0 {every_row}"
    return [
        *notes,
        f"The learners were trained on the rows up to {start}. The test rows were {rolled}.",
        f"The saved model's history takes in the test rows and ends at {end}, where its forecasts "
        f"begin.{early} To train the learners on every row, set {every_row}.",
    ]
