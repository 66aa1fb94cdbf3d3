"""What makes the intervals hold their level."""
