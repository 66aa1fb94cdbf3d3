"""The ways to estimate the coverage of intervals that something else has fixed."""
