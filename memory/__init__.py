"""What to remember, and what to put before the model."""
