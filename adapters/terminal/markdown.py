"""Markdown as Rich draws it, a block at a time."""

from markdown_it import MarkdownIt
from rich.markdown import Markdown

# Rich's own parser takes `Vec<String>` for HTML, and then draws nothing for it.
_PARSER = MarkdownIt(options_update={"html": False}).enable(["strikethrough", "table"])


def rendered(text: str) -> Markdown:
    """Line breaks are kept, as in chat, and a link shows where it leads."""
    markdown = Markdown("", code_theme="ansi_dark", hyperlinks=False)
    markdown.parsed = _PARSER.parse(text)
    for block in markdown.parsed:
        for token in block.children or ():
            if token.type == "softbreak":
                token.type = "hardbreak"
    return markdown


def split_settled(text: str) -> tuple[str, str]:
    """The blocks that no further text can change, and the rest."""
    lines = text.split("\n")
    # A line still arriving cannot be judged: "2" may yet become the next item of a list.
    tokens = _PARSER.parse("\n".join(lines[:-1]))
    last_start = max((token.map[0] for token in tokens if token.map and not token.level), default=0)
    return "\n".join(lines[:last_start]), "\n".join(lines[last_start:])
