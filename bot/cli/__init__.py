"""The command line. Each command imports its work only when it runs, so that `--help` is quick."""

import gc
import os
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Channel = Annotated[
    str, typer.Option(metavar="ID", help="A channel's ID or name; see `backscroll channels`.")
]
Channels = Annotated[
    list[str] | None,
    typer.Option("--channel", metavar="ID", help="A channel's ID or name. May be repeated."),
]
Servers = Annotated[
    list[str] | None,
    typer.Option(
        "--server",
        metavar="ID",
        help="discord:GUILD or slack:TEAM, for its channels but the private ones. May be repeated.",
    ),
]
User = Annotated[
    str | None, typer.Option(metavar="NAME", help="Who is speaking. By default, your login name.")
]


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"backscroll {version('backscroll')}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def default(
    context: typer.Context,
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """A Discord and Slack bot that remembers.

    With no command: `run` if a platform's tokens are set, else `chat`.
    """
    if context.invoked_subcommand is None:
        from bot.cli import running

        running.execute(running.run_or_chat)


@app.command()
def run() -> None:
    """Serve every platform that has tokens."""
    from bot.cli import running

    running.execute(running.run)


@app.command()
def chat(channel: Channel = "terminal:default", user: User = None) -> None:
    """Chat in the terminal. Piped input is a message or command a line."""
    from bot.cli import running, talking

    running.execute(talking.chat, channel, user)


@app.command()
def ask(
    question: Annotated[list[str] | None, typer.Argument(help="Or one a line, on input.")] = None,
    channels: Channels = None,
    servers: Servers = None,
    user: User = None,
) -> None:
    """Answer from the channels' memory, storing no message."""
    from bot.cli import inputs, running, talking

    running.execute(talking.ask, inputs.ScopeOptions(channels or (), servers or ()), user, question)


@app.command()
def search(
    query: Annotated[list[str] | None, typer.Argument(help="Or one a line, on input.")] = None,
    channels: Channels = None,
    servers: Servers = None,
    limit: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="Results a query.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON line a query.")] = False,
) -> None:
    """Find messages, best first."""
    from bot.cli import inputs, listing, running

    running.execute(
        listing.search, inputs.ScopeOptions(channels or (), servers or ()), query, limit, as_json
    )


@app.command()
def mcp(channels: Channels = None, servers: Servers = None) -> None:
    """Serve searching and reading to an MCP client, on standard input and output."""
    from importlib.util import find_spec

    from bot.cli import inputs, running

    if not find_spec("mcp"):
        running.tell(
            "This needs the mcp extra. In a checkout, run pip install -e '.[mcp]'; "
            "otherwise install Backscroll again with [mcp]."
        )
        raise typer.Exit(1)
    from bot.cli.mcp import serve_mcp

    running.execute(serve_mcp, inputs.ScopeOptions(channels or (), servers or ()))


@app.command("import")
def import_(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, folders or ZIPs.")],
    slack_team: Annotated[
        str | None, typer.Option(metavar="ID", help="For a Slack export that names no workspace.")
    ] = None,
) -> None:
    """Read in Slack exports, DiscordChatExporter JSON, or Backscroll's own export."""
    from bot.cli import importing, running

    running.execute(importing.import_exports, paths, slack_team)


@app.command()
def export(channel: Channel) -> None:
    """Print a conversation as JSON Lines."""
    from bot.cli import listing, running

    running.execute(listing.export, channel)


@app.command()
def channels() -> None:
    """List the stored conversations: ID, name, memory type and size."""
    from bot.cli import listing, running

    running.execute(listing.channels)


@app.command()
def copy(destination: Annotated[str, typer.Argument(help="A new file, or a URL.")]) -> None:
    """Copy the live database to a file (a backup) or to PostgreSQL."""
    from bot.cli import copying, running

    running.execute(copying.copy, destination)


@app.command()
def doctor() -> None:
    """Check tokens, permissions, the model and the database, and name each fix."""
    from bot.cli import checking, running

    running.execute(checking.doctor)


@app.command()
def manifest() -> None:
    """Print the Slack app manifest."""
    import json

    from adapters.slack.manifest import build_manifest
    from bot.commands import SPECS

    typer.echo(json.dumps(build_manifest(SPECS), indent=2))


def main() -> None:
    # NumPy's threads spin after each of recall's small products, on the cores that replies need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Loading the libraries makes many objects and no garbage.
    gc.set_threshold(20_000)
    app(prog_name="backscroll")
