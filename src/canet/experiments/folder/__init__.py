"""A run's folder: whose files they are, which job made them, and with what code."""
