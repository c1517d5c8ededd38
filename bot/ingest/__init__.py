"""From the platforms into the log: events, listening, history and files."""
