"""Inputs that are learnt from outcomes, and so are fitted inside each fold."""
