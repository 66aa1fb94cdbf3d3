"""Learning from outcomes as they arrive, and testing for drift."""
