"""Markdown as Slack's own mrkdwn, for the places that take nothing else."""

import re
from html import escape

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from adapters.slack.outgoing import without_bare_mentions

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_MARKS = {"strong": "*", "em": "_", "s": "~"}
# Anything else between angle brackets could be a mention.
_ADDRESS = re.compile(r"https?://|mailto:", re.IGNORECASE)


def to_mrkdwn(part: str) -> str:
    """`part` comes from `outgoing.split`. The result pings nobody."""
    tree = SyntaxTreeNode(_MARKDOWN.parse(part.replace("&lt;", "<")))
    return without_bare_mentions(_children(tree, "\n\n"))


def _children(node: SyntaxTreeNode, separator: str = "") -> str:
    return separator.join(map(_render, node.children))


def _render(node: SyntaxTreeNode) -> str:
    match node.type:
        case "text":
            return _escaped(node.content)
        case "softbreak" | "hardbreak":
            return "\n"
        case "strong" | "em" | "s":
            return f"{_MARKS[node.type]}{_children(node)}{_MARKS[node.type]}"
        case "code_inline":
            return f"`{_escaped(node.content)}`"
        case "fence" | "code_block":
            return f"```\n{_escaped(node.content.rstrip())}\n```"
        case "link" | "image":
            url, label = str(node.attrs.get("href") or node.attrs.get("src")), _words(node)
            return (
                f"<{_escaped(url)}|{_escaped(label or url)}>"
                if _ADDRESS.match(url)
                else _escaped(label)
            )
        case "heading":
            return f"*{_children(node).strip('*')}*"
        case "blockquote":
            return "> " + _children(node, "\n").replace("\n", "\n> ")
        case "bullet_list" | "ordered_list" | "table" | "thead" | "tbody":
            return _children(node, "\n")
        case "list_item":
            bullet = f"{node.info}. " if node.info else "• "
            return bullet + _children(node, "\n").replace("\n", "\n    ")
        case "tr":
            return _children(node, " · ")
        case "th":
            return f"*{_escaped(words)}*" if (words := _words(node)) else ""
        case "hr":
            return "———"
    return _children(node)


def _words(node: SyntaxTreeNode) -> str:
    return "".join(each.content for each in node.walk() if each.type in ("text", "code_inline"))


def _escaped(text: str) -> str:
    return escape(text, quote=False)
