"""The error of a search that cannot be run."""


class SearchError(Exception):
    """A search cannot be run as typed. The message names the fix, and repeats nothing typed."""
