"""What is erased, and what goes with it."""
