"""Data sets, and the way from a table to a matrix."""
