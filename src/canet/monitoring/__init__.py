"""New rows after the fit: shifts, drift, and updates from their outcomes."""
