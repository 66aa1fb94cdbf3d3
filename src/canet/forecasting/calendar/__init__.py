"""The periods that a table keeps, and their numbers."""
