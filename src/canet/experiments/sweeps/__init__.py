"""What is made of a sweep's jobs together."""
