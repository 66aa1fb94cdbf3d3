"""From receipts, wide tables and rows without zeros to one row for each series and period."""
