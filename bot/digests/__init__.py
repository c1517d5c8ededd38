"""Catch-ups as people read them: of one channel or of all, on request or each day."""
