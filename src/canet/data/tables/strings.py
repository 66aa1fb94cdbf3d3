"""Text, and floats read from it, as pandas 3.1 has them. No other module asks for its version."""

from functools import partial

import numpy as np
import pandas as pd

_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))

# Held by Arrow, with NaN for a blank. In pandas 2, "str" turns a blank into "nan", and a pattern
# gives NaN for a blank unless it is passed ``na=False``.
TEXT = pd.StringDtype("pyarrow", np.nan) if _PANDAS >= (2, 3) else pd.StringDtype("pyarrow_numpy")

# It gives each float exactly as it was written. From 3.1 pandas always does, and drops the option.
read_csv = partial(pd.read_csv, **({} if _PANDAS >= (3, 1) else {"float_precision": "round_trip"}))
