"""The workspace that a bot token belongs to."""

from collections.abc import Sequence
from dataclasses import replace

from cachetools import TTLCache
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from adapters.commands import CommandSpec, is_command
from adapters.platform import PlatformError
from adapters.posts import Place, Post
from adapters.slack.api import SlackApi
from adapters.slack.attachments import file_objects, needs_look_up
from adapters.slack.channels import Channel
from adapters.slack.directory import Directory
from adapters.slack.files import look_up_file
from adapters.slack.manifest import ADDED_SCOPE, SCOPES
from adapters.slack.markup import Payload
from adapters.slack.permissions import Permissions
from adapters.slack.reading import Identity, is_speech, read_message
from adapters.slack.streams import StreamOwners
from adapters.streaming import RateBudget

NAME_TIMEOUT = 1.5


def channel_of(place: Place) -> str:
    return place.conversation.rpartition(":")[2]


class Workspace:
    def __init__(
        self,
        api: SlackApi,
        auth: AsyncSlackResponse,
        commands: Sequence[CommandSpec],
        *,
        alone: bool,
    ) -> None:
        if not auth.get("bot_id"):
            raise PlatformError(
                "SLACK_BOT_TOKEN is not a bot's token: "
                "copy the Bot User OAuth Token (xoxb-...) from OAuth & Permissions."
            )
        self.api = api
        self.directory = Directory(api)
        self.me = Identity(auth["user_id"], auth["bot_id"])
        # Always our own team: in a shared channel, an event may name the other side's.
        self.team: str = auth["team_id"]
        self.space = f"slack:{self.team}"
        self.name: str = auth.get("team", self.team)
        self.installed = True
        self.streams = StreamOwners()
        self.just_asked: TTLCache[tuple[str, str], bool] = TTLCache(10_000, ttl=30)
        """Each channel and person with a question or command of the last few seconds."""
        self.just_joined: TTLCache[str, bool] = TTLCache(1000, ttl=30)
        """The channels that the bot has itself asked to join, which is no news to it."""
        # Mid-stream changes, in all conversations together, leave room in each tier for endings.
        self.update_budget = RateBudget(per_second=0.5, burst=12)
        self.append_budget = RateBudget(per_second=1.3, burst=30)
        granted = auth.headers.get("x-oauth-scopes", "").replace(",", " ").split()
        self.missing_scopes = [scope for scope in SCOPES if granted and scope not in granted]
        self.permissions = Permissions(
            api,
            self.directory,
            self.team,
            self.me.user_id,
            may_hear_all=alone and ADDED_SCOPE in granted,
        )
        self._site: str = auth.get("url", "")
        self._commands = commands

    def conversation(self, channel: str) -> str:
        return f"{self.space}:{channel}"

    def place(self, channel: str) -> Place:
        return self.place_of(self.directory.channels.get(channel) or Channel(channel))

    def place_of(self, channel: Channel) -> Place:
        return channel.place(self.space, self._site)

    async def read(self, channel: str, message: Payload, timeout: float | None) -> Post | None:
        if not is_speech(message):
            return None
        await self.directory.learn_names(channel, message, timeout)
        post = read_message(message, self.place(channel), self.directory.names, self.me)
        if not (post and post.attachments):
            return post
        stubs = {file["id"]: file for file in file_objects(message) if needs_look_up(file)}
        files = [
            await look_up_file(self.api, stubs[each.id]) if each.id in stubs else each
            for each in post.attachments
        ]
        return replace(post, attachments=tuple(files))

    def is_command(self, post: Post) -> bool:
        return post.addressed and is_command(post.text, self._commands)

    async def is_admin(self, user_id: str) -> bool:
        """Never cached, so that a demotion holds at once."""
        profile = await self.directory.fetch_profile(user_id)
        return profile.is_admin and profile.is_full_member(self.team)

    def close(self) -> None:
        self.directory.close()
        self.permissions.close()
