"""Searching and reading messages, within a scope."""
