"""What a user should know of the rows: that they depend on each other, or where they fail."""
