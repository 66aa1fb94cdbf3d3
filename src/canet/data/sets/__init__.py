"""The built-in data sets, the generators, and a user's table as a data set."""
