"""Who is in which channel of the fake workspace, and the truth about who can read it."""

from tests.fakes.chat import User
from tests.fakes.slack.state import BOT, TEAM


class Membership:
    """Part of `FakeSlack`. A change holds at once, and its events follow by themselves.

    Set `sockets.withheld` to True for them to be lost, or to go to some other process.
    """

    def user(self, name, *, admin=False, team=TEAM, guest=False, **account):
        """Other keywords become fields of the account, such as `tz`, `deleted` or `is_bot`."""
        user = User(self._state.new_id("U"), name, admin)
        self._state.users[user.id] = user
        self._state.teams[user.id] = team
        self._state.accounts[user.id] = {"is_restricted": guest, **account}
        return user

    def channel(self, name, *, kind="channel", members=None, **details):
        """`kind` is Slack's channel type: `channel`, `group`, `mpim` or `im`.

        Other keywords are fields of `Room`: `member` (the bot), `shared`, `archived`, `topic`.
        """
        prefix = "D" if kind == "im" else "C"
        ids = None if members is None else {user.id for user in members}
        return self._state.add_room(prefix, name, kind=kind, members=ids, **details)

    def private_channel(self, name, members):
        return self.channel(name, kind="group", members=members)

    def can_read(self, user, channel):
        if self._state.accounts[user.id].get("deleted"):
            return False
        if user.id in self._state.members(channel):
            return True
        return channel.kind == "channel" and self._state.is_full_member(user.id)

    def set_members(self, channel, members):
        """Make a channel private to these people."""
        self._move(channel, {user.id for user in members})
        if channel.kind == "channel":
            channel.kind = "group"
            self.sockets.soon(self.sockets.notice(channel, "channel_convert_to_private"))

    def make_public(self, channel):
        if channel.kind == "group":
            channel.kind = "channel"
            self.sockets.soon(self.sockets.notice(channel, "channel_convert_to_public"))

    def add_member(self, channel, user):
        self._move(channel, self._state.members(channel) | {user.id})

    def remove_member(self, channel, user):
        self._move(channel, self._state.members(channel) - {user.id})

    def set_bot_member(self, channel, member):
        channel.member = member
        self._announce(channel, "member_joined_channel", {BOT.id})

    def join_workspace(self, name, **account):
        user = self.user(name, **account)
        self.sockets.soon(self.sockets.event({"type": "team_join", "user": self.api.profile(user)}))
        return user

    def _move(self, channel, members):
        before, channel.members = self._state.members(channel), members
        self._announce(channel, "member_joined_channel", members - before)
        self._announce(channel, "member_left_channel", before - members)

    def _announce(self, channel, kind, people):
        """A bot hears who joins and leaves only the channels that it is in."""
        for person in sorted(people) if channel.member else ():
            event = {"type": kind, "user": person, "channel": channel.id}
            self.sockets.soon(self.sockets.event(event))

    def change_account(self, user, **fields):
        """For example `is_restricted=True` makes a guest, and `deleted=True` deactivates."""
        self._state.accounts[user.id] |= fields
        change = {"type": "user_change", "user": self.api.profile(user)}
        self.sockets.soon(self.sockets.event(change))

    async def create_channel(self, name):
        """A public channel that the bot is not in."""
        channel = self.channel(name, member=False)
        created = {"id": channel.id, "name": name}
        await self.sockets.event({"type": "channel_created", "channel": created})
        return channel

    async def invite_bot(self, channel):
        await self.api.add_bot(channel)

    async def set_topic(self, channel, topic):
        channel.topic = topic
        await self.sockets.notice(channel, "channel_topic", topic=topic)

    async def rename_channel(self, channel, name):
        channel.name = name
        kind = "channel_rename" if channel.kind == "channel" else "group_rename"
        await self.sockets.event({"type": kind, "channel": {"id": channel.id, "name": name}})

    async def share(self, channel, shared=True):
        """Share a channel with another organisation, or stop."""
        channel.shared = shared
        kind = "channel_shared" if shared else "channel_unshared"
        await self.sockets.event({"type": kind, "channel": channel.id})

    async def unarchive(self, channel):
        channel.archived = False
        kind = "channel_unarchive" if channel.kind == "channel" else "group_unarchive"
        await self.sockets.event({"type": kind, "channel": channel.id})

    def install_from_first_manifest(self):
        """Become an app that was made for version 0.1."""
        self.scopes.discard("channels:join")
        self.sockets.unsubscribed |= {
            *("channel_created", "channel_shared", "channel_unshared", "file_deleted"),
            *("channel_unarchive", "group_unarchive", "member_joined_channel"),
            *("member_left_channel", "team_join"),
        }
