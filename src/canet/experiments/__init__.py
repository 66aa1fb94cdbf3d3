"""One run from data to run folder, and the summary of a sweep."""
