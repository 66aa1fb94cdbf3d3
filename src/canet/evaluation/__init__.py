"""Predictions against outcomes: the verdict, the rows that fail, and what explains a width."""
