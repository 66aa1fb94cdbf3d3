"""What task=predict adds to new rows, and what it says of them."""
