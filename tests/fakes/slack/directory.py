"""The Web API's methods that tell of people, channels and who is in which."""

from tests.fakes.slack.rules import RefusalError
from tests.fakes.slack.state import BOT, TEAM

_TYPES = {"channel": "public_channel", "group": "private_channel", "mpim": "mpim", "im": "im"}


class Directory:
    """Part of `WebApi`."""

    async def users_info(self, arguments):
        return {"user": self.profile(self._account(arguments["user"]))}

    async def users_list(self, arguments):
        own = [each for each in self.state.users if self.state.teams.get(each, TEAM) == TEAM]
        return self._list("members", own, arguments, lambda id: self.profile(self._account(id)))

    def profile(self, user):
        return {
            "id": user.id,
            "team_id": self.state.teams.get(user.id, TEAM),
            "name": user.name.lower(),
            "is_admin": user.admin,
            "is_bot": user is BOT,
            "profile": {"display_name": "", "real_name": user.name},
            **self.state.accounts[user.id],
        }

    async def users_conversations(self, arguments):
        rooms = self._rooms(arguments)
        if (user := self._account(arguments.get("user", BOT.id))) is BOT:
            rooms = [room for room in rooms if room.member]
        else:
            rooms = [room for room in rooms if user.id in self.state.members(room)]
        return self._list("channels", rooms, arguments, _details)

    async def conversations_list(self, arguments):
        return self._list("channels", self._rooms(arguments), arguments, _full_details)

    async def conversations_info(self, arguments):
        return {"channel": _full_details(self._visible_room(arguments))}

    async def conversations_members(self, arguments):
        room = self._visible_room(arguments)
        members = sorted(self.state.members(room)) + [BOT.id] * room.member
        return self._list("members", members, arguments, str)

    async def conversations_join(self, arguments):
        room = self._visible_room(arguments)
        if room.kind != "channel":
            raise RefusalError("method_not_supported_for_channel_type")
        if room.archived:
            raise RefusalError("is_archived")
        if not room.member:
            await self.add_bot(room)
        return {"channel": _full_details(room)}

    async def add_bot(self, room):
        room.member = True
        joined = {"type": "member_joined_channel", "user": BOT.id, "channel": room.id}
        await self.sockets.event(joined)
        await self.sockets.notice(room, "channel_join", user=BOT.id)

    async def conversations_open(self, arguments):
        user = self._account(arguments["users"])
        if self.state.accounts[user.id].get("deleted"):
            raise RefusalError("user_disabled")
        return {"channel": {"id": self.state.dm(user).id}}

    def _account(self, user_id):
        if not (user := self.state.users.get(user_id)):
            raise RefusalError("user_not_found")
        return user

    def _visible_room(self, arguments):
        room = self.state.rooms.get(arguments["channel"])
        if not room or not _is_visible(room):
            raise RefusalError("channel_not_found")
        return room

    def _rooms(self, arguments):
        types = arguments.get("types", "public_channel").split(",")
        unarchived = arguments.get("exclude_archived") in ("true", "1")
        return [
            room
            for room in self.state.rooms.values()
            if _TYPES[room.kind] in types and _is_visible(room)
            if not (unarchived and room.archived)
        ]

    def _list(self, field, items, arguments, show):
        if (limit := int(arguments.get("limit", 100))) > 1000:
            raise RefusalError("invalid_limit", violation=True)
        start = int(arguments.get("cursor") or 0)
        end = start + min(limit, self.page_size)
        return {
            field: list(map(show, items[start:end])),
            "response_metadata": {"next_cursor": str(end) if end < len(items) else ""},
        }


def _is_visible(room):
    return room.member or room.kind == "channel"


def _details(room):
    if room.kind == "im":
        return {"id": room.id, "is_im": True}
    return {
        "id": room.id,
        "name": room.name,
        "is_private": room.kind != "channel",
        "is_mpim": room.kind == "mpim",
        "is_archived": room.archived,
        "is_shared": room.shared in (True, "grid"),
        "is_ext_shared": room.shared is True,
        "is_pending_ext_shared": room.shared == "pending",
        "is_org_shared": room.shared == "grid",
        "topic": {"value": room.topic},
        "purpose": {"value": ""},
    }


def _full_details(room):
    return {**_details(room), "is_member": room.member}
