"""Where a run is watched from, besides its folder."""
