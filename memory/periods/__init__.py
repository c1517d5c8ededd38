"""Reads the periods that questions, search filters and commands name, in a person's zone."""

from memory.periods.reading import Period, find_count, find_period, guessed_date, parse_period

__all__ = ["Period", "find_count", "find_period", "guessed_date", "parse_period"]
