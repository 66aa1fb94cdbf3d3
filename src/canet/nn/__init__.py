"""Stacked layers, heads and losses."""
