"""What earlier releases stored, read as today's. No other code asks how old a folder is."""
