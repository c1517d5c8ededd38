"""The message log, and what is recorded beside it."""
