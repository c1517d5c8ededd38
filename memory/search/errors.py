class SearchError(Exception):
    """A search cannot be run as typed. The message names the fix, and repeats nothing typed."""
