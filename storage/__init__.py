"""The message log, settings and derived rows. All SQL lives here."""
