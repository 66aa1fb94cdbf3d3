"""Keeps methods working that were written against ``canet.methods.interface``."""

from canet.estimators.interface import IntervalMethod
from canet.predictions.intervals import Intervals

__all__ = ["IntervalMethod", "Intervals"]
