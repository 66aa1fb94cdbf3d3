"""Series as a source of rows: their history, their backtests, and the learners that read them."""
