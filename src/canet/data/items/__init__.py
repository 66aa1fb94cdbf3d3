"""Rows that are no table's, such as images or tokens, which only a backbone can read."""
