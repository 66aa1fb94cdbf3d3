"""The point predictors that the default model blends, one in each file."""
