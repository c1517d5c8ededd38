"""Markdown tables as lists, since Discord draws no tables.

A code block would line the columns up, but it breaks links and wraps badly on a phone.
"""

import re
from collections.abc import Sequence
from itertools import zip_longest

from markdown_it import MarkdownIt

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
_RULE_UNDER_HEADINGS = re.compile(r"-:? *\||\| *:?-")
_INDENT_OR_QUOTE = re.compile(r"[ \t>]*")
_CELL = re.compile(r"(?!$)((?:\\.|`[^`]*`|[^|])*+)\|?")
_LINE_END = re.compile(r"\r\n?|\n")


def without_tables(text: str) -> str:
    if not _RULE_UNDER_HEADINGS.search(text):
        return text
    lines = _LINE_END.split(text)
    tables = [each.map for each in _PARSER.parse(text) if each.type == "table_open" and each.map]
    for start, end in reversed(tables):
        prefix = _INDENT_OR_QUOTE.findall(lines[start + 1])[0]
        # The parser drops cells beyond the last heading, so the rows are cut here.
        headings, _, *rows = (_cells(line.removeprefix(prefix)) for line in lines[start:end])
        items = [_item(headings, row) for row in rows] or [" · ".join(headings)]
        lines[start:end] = [prefix + item for item in items if item]
    return "\n".join(lines)


def _cells(line: str) -> list[str]:
    cells = _CELL.findall(line.strip().removeprefix("|"))
    return [cell.strip().replace("\\|", "|") for cell in cells]


def _item(headings: Sequence[str], row: Sequence[str]) -> str:
    """Markdown reads a sentence straight after a table as a row, so a lone cell stays as it is."""
    if len(row) == 1 < len(headings):
        return row[0]
    cells = zip_longest(headings, row, fillvalue="")
    return "- " + " · ".join(f"{name}: {cell}" if name else cell for name, cell in cells if cell)
