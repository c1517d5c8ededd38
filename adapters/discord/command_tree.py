"""Command specs as Discord's slash commands, and a use of one as a typed line."""

from collections.abc import Mapping, Sequence
from typing import Any

from discord import AppCommandOptionType

from adapters.commands import CommandSpec, Option

_SUBCOMMAND = AppCommandOptionType.subcommand.value
_OPTION_TYPES = {
    "text": AppCommandOptionType.string,
    "number": AppCommandOptionType.integer,
    "flag": AppCommandOptionType.boolean,
}
_GUILDS_AND_BOT_DMS = [0, 1]
_INSTALLED_TO_A_GUILD = [0]
_DESCRIPTION_LIMIT = 100
_CHOICE_LIMIT = 25


def command_tree(commands: Sequence[CommandSpec]) -> list[dict[str, Any]]:
    """Discord lets a command have options or subcommands, but not both.

    So `/catchup` keeps its text option, and `all 3d` typed there is `/catchup all 3d`.
    """
    roots: dict[str, dict[str, Any]] = {}
    for command in commands:
        root, _, subcommand = command.name.partition(" ")
        # Discord wants required options first; `typed_line` restores the declared order.
        options = sorted(command.options, key=lambda option: not option.required)
        entry = {
            "name": subcommand or root,
            "description": command.description[:_DESCRIPTION_LIMIT],
            "options": [_option(option) for option in options],
        }
        if subcommand:
            group = {"name": root, "description": f"{root.capitalize()} commands", "options": []}
            roots.setdefault(root, group)["options"].append(entry | {"type": _SUBCOMMAND})
        else:
            roots[root] = entry
    reach = {"contexts": _GUILDS_AND_BOT_DMS, "integration_types": _INSTALLED_TO_A_GUILD}
    return [entry | reach for entry in roots.values()]


def _option(option: Option) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "type": _OPTION_TYPES[option.kind].value,
        "name": option.name,
        "description": option.description[:_DESCRIPTION_LIMIT],
        "required": option.required,
    }
    if 0 < len(option.choices) <= _CHOICE_LIMIT:
        entry["choices"] = [{"name": choice, "value": choice} for choice in option.choices]
    return entry


def typed_line(data: Mapping[str, Any], commands: Sequence[CommandSpec]) -> str:
    name, given = data["name"], data.get("options", [])
    if given and given[0]["type"] == _SUBCOMMAND:
        name, given = f"{name} {given[0]['name']}", given[0].get("options", [])
    values = {option["name"]: option["value"] for option in given}
    words = [f"/{name}"]
    for option in next((command.options for command in commands if command.name == name), ()):
        value = values.get(option.name, False)
        if value is not False:
            words.append(option.name if option.kind == "flag" else str(value))
    return " ".join(words)
