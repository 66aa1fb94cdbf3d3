"""From a fitted method and its test rows to what a run's folder holds."""
