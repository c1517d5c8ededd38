"""Stores words so that deleting their row leaves no copy of them in a SQLite file.

`secure_delete` zeroes a deleted row, but not the stale copies that SQLite leaves in a page's free
space when it moves rows between pages. Only a row's first page is ever moved. So in any table
whose rows are deleted or grow, what came from a message follows a page of zeros. That suits
large rows. Small ones are only appended, and are blanked in place, so that they never move.
"""

_PAGE = bytes(4096)


def pad(content: bytes) -> bytes:
    return _PAGE + content


def unpad(stored: bytes) -> bytes:
    return stored[len(_PAGE) :]
