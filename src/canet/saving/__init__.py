"""The saved format, and writing files so that none is ever half there."""
