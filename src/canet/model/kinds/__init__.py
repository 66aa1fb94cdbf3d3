"""Kinds of rows: of a known unit or a new one, and of the training rows' times or later."""
