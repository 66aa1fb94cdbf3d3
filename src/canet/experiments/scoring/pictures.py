"""The test images with the narrowest and the widest intervals, for a run's page."""

import base64
import io

import numpy as np
import pandas as pd

from canet.data.items.item import COLUMN, has_items
from canet.data.sets.dataset import Dataset
from canet.experiments.scoring.run import Contents

_EACH, _MOST_PIXELS = 6, 96


def pictures(data: Dataset, test: pd.DataFrame) -> Contents:
    """Nothing unless the inputs have the shape ``(1 or 3, height, width)``."""
    if not has_items(data.features) or len(test) < 2 * _EACH:
        return Contents()
    from canet.data.items.batches import parts_of

    order = (test["upper"] - test["lower"]).sort_values(kind="stable").index
    chosen = order[:_EACH].append(order[::-1][:_EACH])
    x = parts_of(data.features[COLUMN].to_numpy()[chosen]).x
    if isinstance(x, dict) or x.ndim != 4 or x.shape[1] not in (1, 3):
        return Contents()
    table = test.loc[chosen, ["y", "lower", "upper"]].assign(
        row=data.target.index[chosen],
        sure=np.arange(len(chosen)) < _EACH,
        png=list(map(_as_png, x.double().numpy())),
    )
    return Contents(tables={"pictures": table})


def _as_png(image: np.ndarray) -> str:
    """In base 64, with its darkest value black and its brightest white."""
    from matplotlib.image import imsave

    step = -(-max(image.shape[1:]) // _MOST_PIXELS)
    pixels = np.nan_to_num(image[:, ::step, ::step]).transpose(1, 2, 0)
    pixels = (pixels - pixels.min()) / (np.ptp(pixels) or 1)
    imsave(file := io.BytesIO(), pixels * np.ones(3), format="png")
    return base64.b64encode(file.getvalue()).decode()
