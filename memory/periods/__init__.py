"""Reads the periods that questions, search filters and commands name, in a person's zone."""

from memory.periods.reading import (
    AMBIGUOUS,
    Period,
    find_count,
    find_period,
    find_period_with_hours,
    guessed_date,
    is_ambiguous,
    parse_period,
)

__all__ = [
    "AMBIGUOUS",
    "Period",
    "find_count",
    "find_period",
    "find_period_with_hours",
    "guessed_date",
    "is_ambiguous",
    "parse_period",
]
