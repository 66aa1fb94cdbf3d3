"""Columns that are known ahead must be filled in, unless blanks are usual in them."""

import pandas as pd
from scipy.special import bdtrc

from canet.data.tables.encoding import Encoder
from canet.errors import CaNetError, setting

_OFTEN = 0.02  # of the training rows, from which a model learns what a blank means
_CHANCE = 0.01  # of so many blanks, were they as rare as in training


def seldom_blank(table: pd.DataFrame, encoder: Encoder, names: list[str]) -> dict[str, float]:
    """Those of the columns, each with its share of blanks."""
    shares = {name: float(encoder.values(table, name).isna().mean()) for name in names}
    return {name: share for name, share in shares.items() if share < _OFTEN}


def refuse_blanks(table: pd.DataFrame, encoder: Encoder, usual: dict[str, float]) -> None:
    """A typical value in their place would give intervals that allow for no other."""
    for name, share in usual.items():
        blanks = int(encoder.values(table, name).isna().sum())
        if blanks and bdtrc(blanks - 1, len(table), share) < _CHANCE:
            raise CaNetError(
                f"{name!r} counts as known ahead, but is blank in {blanks:,} of {len(table):,} "
                f"rows to predict; fill it in, or train again with it in {setting('data.past')}"
            )
