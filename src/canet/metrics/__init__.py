"""Scores for intervals and for coverage estimates."""
