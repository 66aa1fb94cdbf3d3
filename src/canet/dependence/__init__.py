"""Finding the units, times and series in a table whose user named none."""
