"""The manifest from which an operator creates their own Slack app."""

from collections.abc import Sequence
from typing import Any

from adapters.commands import CommandSpec

SCOPES = (
    "app_mentions:read",
    "channels:history",
    "channels:join",
    "channels:read",
    "chat:write",
    "commands",
    "files:read",
    "files:write",
    "groups:history",
    "groups:read",
    "im:history",
    "im:read",
    "im:write",
    "mpim:history",
    "mpim:read",
    "reactions:write",
    "users:read",
)
ESSENTIAL_SCOPES = ("chat:write", "users:read")
"""Without any of the others, only the feature that needs it fails."""

ADDED_SCOPE = "channels:join"
ADDED_EVENTS = (
    "channel_created",
    "channel_shared",
    "channel_unarchive",
    "channel_unshared",
    "file_deleted",
    "group_unarchive",
    "member_joined_channel",
    "member_left_channel",
    "team_join",
)
"""These came with `ADDED_SCOPE`, in 0.2. Slack tells a bot its scopes, but not its events."""

_EVENTS = (
    *ADDED_EVENTS,
    "app_mention",
    "app_uninstalled",
    "channel_deleted",
    "channel_id_changed",
    "channel_rename",
    "group_deleted",
    "group_rename",
    "message.channels",
    "message.groups",
    "message.im",
    "message.mpim",
    "user_change",
)


def build_manifest(commands: Sequence[CommandSpec]) -> dict[str, Any]:
    roots: dict[str, list[CommandSpec]] = {}
    for command in commands:
        roots.setdefault(command.root, []).append(command)
    return {
        "display_information": {"name": "Backscroll", "description": "A bot that remembers."},
        "features": {
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
            "bot_user": {"display_name": "Backscroll", "always_online": True},
            "slash_commands": [_slash_command(root, group) for root, group in roots.items()],
        },
        "oauth_config": {"scopes": {"bot": list(SCOPES)}},
        "settings": {
            "event_subscriptions": {"bot_events": sorted(_EVENTS)},
            "interactivity": {"is_enabled": True},
            "org_deploy_enabled": False,
            "socket_mode_enabled": True,
            "token_rotation_enabled": False,
        },
    }


def _slash_command(root: str, group: Sequence[CommandSpec]) -> dict[str, Any]:
    """Slack has no subcommands, so a group is one command whose hint lists them."""
    if len(group) == 1:
        description, hint = group[0].description, group[0].usage.partition(" ")[2]
    else:
        description = f"Backscroll's {root} commands"
        hint = " | ".join(command.name.partition(" ")[2] for command in group)
    command = {"command": f"/{root}", "description": description, "should_escape": True}
    return {**command, "usage_hint": hint} if hint else command
