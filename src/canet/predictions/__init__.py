"""What a model says of new rows, and all that is read from it."""
