"""A file for each task, which ends in its record. Heavy imports wait until a task runs."""
