"""The sources of tables whose outcomes are amounts with many zeros, or are censored."""
