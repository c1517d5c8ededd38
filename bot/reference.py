"""Writes the reference page from the code: `python -m bot.reference`, or `--check` to compare."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import typer.main

from bot.cli import app
from bot.commands import COMMANDS, configure, me, parsing, remember
from bot.ingest import attachments, conversion
from bot.ingest.files.reading import MAX_CHARACTERS
from bot.settings import Settings, variable_name
from memory.catchup.missed import MOST_MESSAGES
from memory.search.filters import LONGEST_QUERY
from memory.types import TYPES

PAGE = Path("docs/reference.md")


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _commands() -> Iterator[Sequence[str]]:
    for command in COMMANDS:
        spec = command.spec
        options = "".join(
            f" `{option.name.upper()}`: {option.description}."
            for option in spec.options
            if option.name.upper() in spec.usage
        )
        usage = spec.usage.replace("|", r"\|")
        yield f"`{usage}`", command.who, f"{spec.description}.{options}"


def _command_line() -> Iterator[Sequence[str]]:
    for name, command in typer.main.get_group(app).commands.items():
        words = [f"backscroll {name}"]
        for parameter in sorted(command.params, key=lambda p: p.param_type_name == "argument"):
            if parameter.param_type_name == "argument":
                word = parameter.metavar or str(parameter.name).upper()
            else:
                word = f"{parameter.opts[0]} {parameter.metavar or ''}".strip()
            words.append(word if parameter.required else f"[{word}]")
        yield f"`{' '.join(words)}`", command.help or ""


def _settings() -> Iterator[Sequence[str]]:
    for name, field in Settings.model_fields.items():
        shown = isinstance(field.default, str | int | float)
        default = f"`{field.default}`" if shown else ""
        yield f"`{variable_name(name)}`", default, field.description or ""


def _types() -> Iterator[Sequence[str]]:
    for kind in TYPES:
        size = f"{kind.size.unit} ({kind.size.default:,})" if kind.size else ""
        names = ", ".join(f"`{name}`" for name in kind.langchain_names)
        yield f"`{kind.name}`", kind.description, size, names


_LIMITS = (
    ("A message", f"{conversion.LONGEST_MESSAGE:,} characters"),
    ("A command", f"{parsing.LONGEST_LINE:,} characters"),
    ("A note", f"{remember.LONGEST_NOTE:,} characters"),
    ("A note about yourself", f"{me.LONGEST_NOTE:,} characters"),
    ("A search", f"{LONGEST_QUERY:,} characters"),
    ("A persona", f"{configure.LONGEST_PERSONA:,} characters"),
    ("A catch-up", f"the latest {MOST_MESSAGES:,} messages"),
    ("A file", f"{attachments.MAX_FILE_BYTES // 10**6} MB"),
    (
        "A message's files",
        f"{attachments.MAX_FILES}, and {MAX_CHARACTERS:,} characters",
    ),
)


def render() -> str:
    return f"""# Reference

Generated from the code by `python -m bot.reference`.

## Commands

They are the same on Discord, Slack and the terminal. `@bot /memory why` works as a message too,
which is how to use a command in a Slack thread.

A command that would erase something shows it first, and waits for its button or for the same
command with `confirm`.

On Discord, an admin has Manage Channels, and a server admin has Manage Server. On Slack, a
workspace admin or owner is both, and so is anyone in `BACKSCROLL_ADMINS` on either. People are
admins of their own DM or terminal.

{_table(("Command", "Who", "Does"), _commands())}

## Memory types

{_table(("Name", "The model is given", "SIZE (default)", "Also accepted"), _types())}

## Command line

`backscroll` alone is `run` if a platform's tokens are set, else `chat`. With no question or query,
`ask` and `search` take one a line from standard input. Results go to standard output; logs,
progress and errors to standard error. A conversation's ID is `discord:GUILD:CHANNEL` (`@me` for a
DM's guild), `slack:TEAM:CHANNEL` or `terminal:NAME`; a name that only one channel has will do
too. `ask`, `search` and `mcp` need `--server` or `--channel`, which they take more than once.

{_table(("Command", "Does"), _command_line())}

`search --json` prints `{{"query", "results"}}`. Each result has `id`, `author`, `time` (in UTC),
`text`, `url`, `conversation` and `channel`.

## Settings

From the environment, then from `.env` in the working folder.

{_table(("Name", "Default", "Meaning"), _settings())}

## Limits

{_table(("What", "At most"), _LIMITS)}
"""


if __name__ == "__main__":
    if "--check" not in sys.argv:
        PAGE.write_text(render(), encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != render():
        sys.exit(f"{PAGE} is out of date. Run: python -m bot.reference")
