"""Finds the stored messages that answer a question, with no model call."""
