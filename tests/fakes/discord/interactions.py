"""Slash commands and buttons: registering, using and answering them."""

import asyncio
from dataclasses import dataclass, field
from time import perf_counter

from tests.fakes.chat import CommandResult
from tests.fakes.discord.http import Refusal
from tests.fakes.discord.world import Message, Room

_SUBCOMMAND, _INTEGER, _BOOLEAN = 1, 4, 5
_EPHEMERAL = 64


@dataclass
class Interaction(CommandResult):
    """It goes on filling as more of the answer arrives."""

    room: Room | None = None
    started_at: float = field(default_factory=perf_counter)
    answered_at: float = 0
    acknowledged: bool = False
    expired: bool = False
    parts: list = field(default_factory=list)
    progress: list = field(default_factory=list)


class Interactions:
    def __init__(self, world, http, gateway, signals):
        self._world, self._http, self._gateway, self._signals = world, http, gateway, signals
        self.commands = None
        self.by_token = {}

    def routes(self):
        webhook = "/webhooks/{webhook_id}/{webhook_token}"
        table = [
            ("PUT", "/applications/{application_id}/commands", self._register),
            ("POST", "/interactions/{interaction_id}/{interaction_token}/callback", self._callback),
            ("POST", webhook, self._follow_up),
            ("PATCH", webhook + "/messages/@original", self._edit_original),
        ]
        return [self._http.route(*row) for row in table]

    async def use_command(self, room, user, line, timeout):
        await self._signals.until(
            "commands", lambda: self.commands is not None, timeout, lambda: "No commands registered"
        )
        name, rest = _first_word(line.removeprefix("/"))
        command = {command["name"]: command for command in self.commands}[name]
        options = _fill(command.get("options", []), rest)
        return self._begin(room, user, 2, {"id": "1", "type": 1, "name": name, "options": options})

    def press(self, room, user, custom_id):
        return self._begin(room, user, 3, {"component_type": 2, "custom_id": custom_id})

    async def answer(self, token, containing, timeout):
        result = self.by_token[token]
        await self._signals.until(
            token,
            lambda: result.parts and containing in result.text,
            timeout,
            lambda: f"No answer holding {containing!r}; so far: {result.text!r}",
        )
        # Nothing marks an answer's end, but only a long part can have another behind it.
        seen = 0
        while seen < len(result.parts) and len(result.parts[-1]) > 900:
            seen = len(result.parts)
            await asyncio.sleep(0.1)
        return result

    def _begin(self, room, user, kind, data):
        token = self._world.new_id()
        self.by_token[token] = Interaction("", private=False, room=room)
        event = {
            "id": token,
            "token": token,
            "application_id": self._world.bot.id,
            "type": kind,
            "version": 1,
            "data": data,
            "channel": self._world.room_json(room),
            "attachment_size_limit": 10 << 20,
        }
        if room.guild:
            permissions = {"permissions": str(self._world.permissions(user, room).value)}
            member = self._world.member_json(user, room.guild) | permissions
            event |= {"guild_id": room.guild.id, "member": member}
        else:
            event["user"] = self._world.user_json(user)
        self._gateway.dispatch(room.guild, "INTERACTION_CREATE", event)
        return token

    def _register(self, request, application_id):
        self._check_options(request.body, limit=100)
        if any(_characters(command) > 8000 for command in request.body):
            raise self._http.violation(50035, "A command of over 8,000 characters")
        self.commands = request.body
        self._signals.notify("commands")
        return [c | {"id": "1", "application_id": application_id} for c in request.body]

    def _check_options(self, options, limit=25):
        required = [bool(option.get("required")) for option in options]
        if len(options) > limit or required != sorted(required, reverse=True):
            raise self._http.violation(50035, "Too many options, or a required one not first")
        kinds = {option.get("type") == _SUBCOMMAND for option in options}
        if len(kinds) > 1 or len({option["name"] for option in options}) < len(options):
            raise self._http.violation(50035, "Subcommands beside options, or a name used twice")
        for option in options:
            name, description = option["name"], option["description"]
            if (
                name != name.lower()
                or " " in name
                or len(name) > 32
                or not 0 < len(description) <= 100
            ):
                raise self._http.violation(50035, f"A bad name or description for {name}")
            self._check_options(option.get("options", []))

    def _callback(self, request, interaction_id, token):
        result, data = self.by_token[token], request.body.get("data") or {}
        if result.acknowledged:
            raise self._http.violation(40060, "An interaction acknowledged twice")
        if perf_counter() - result.started_at > 3:
            raise Refusal(404, 10062, "Unknown interaction")
        result.acknowledged, result.private = True, bool(data.get("flags", 0) & _EPHEMERAL)
        if request.body["type"] == 4:
            self._add_part(token, data, request.files)
        return {"interaction": {"id": interaction_id, "type": 2}}

    def _open(self, token):
        result = self.by_token[token]
        if not result.acknowledged:
            raise self._http.violation(10015, "An answer to an unacknowledged interaction")
        if result.expired:
            raise Refusal(401, 50027, "Invalid Webhook Token")
        return result

    def _follow_up(self, request, _, token):
        result = self._open(token)
        if not result.parts:
            raise self._http.violation(50035, "A follow-up in place of the deferred response")
        if not request.body.get("flags", 0) & _EPHEMERAL:
            result.private = False
        self._add_part(token, request.body, request.files)
        return self._message_json(result, result.parts[-1])

    def _edit_original(self, request, _, token):
        """Discord shows all edits alike. Here, one that sets only the text counts as progress."""
        result = self._open(token)
        if result.parts:
            raise self._http.violation(50035, "An answer was overwritten")
        if "attachments" in request.body:
            self._add_part(token, request.body, request.files)
        else:
            result.progress.append(self._http.inspect_message(request.body))
        return self._message_json(result, request.body["content"])

    def _add_part(self, token, body, files):
        result = self.by_token[token]
        result.parts.append(self._http.inspect_message(body, files))
        result.text, result.answered_at = "\n".join(result.parts), perf_counter()
        result.files |= files
        for row in body.get("components", []):
            result.button = row["components"][0]["custom_id"]
        self._signals.notify(token)

    def _message_json(self, result, text):
        message = Message(
            self._world.new_id(), result.room, self._world.bot, text, room=result.room
        )
        return self._world.message_json(message)


def _characters(entry):
    own = sum(len(str(entry.get(key, ""))) for key in ("name", "description", "value"))
    return own + sum(map(_characters, entry.get("options", []) + entry.get("choices", [])))


def _first_word(text):
    first, *rest = text.split(maxsplit=1) or [""]
    return first, "".join(rest)


def _fill(options, text):
    """Put typed words into a command's fields, as a person would in Discord's form."""
    if options and options[0]["type"] == _SUBCOMMAND:
        name, rest = _first_word(text)
        fields = {option["name"]: option for option in options}[name].get("options", [])
        return [{"type": _SUBCOMMAND, "name": name, "options": _fill(fields, rest)}]
    filled, fields = [], [option for option in options if option["type"] != _BOOLEAN]
    for option in reversed(options):
        if option["type"] == _BOOLEAN and text.split()[-1:] == [option["name"]]:
            text = text.rstrip().removesuffix(option["name"]).rstrip()
            filled.append({"type": _BOOLEAN, "name": option["name"], "value": True})
    for option in fields:
        value, text = (text, "") if option is fields[-1] else _first_word(text)
        if value:
            number = option["type"] == _INTEGER and value.isdecimal()
            value = int(value) if number else value
            filled.append({"type": option["type"], "name": option["name"], "value": value})
    return filled
