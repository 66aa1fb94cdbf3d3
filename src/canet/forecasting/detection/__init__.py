"""Finding series, and columns made of the target's own past, by a table's values."""
