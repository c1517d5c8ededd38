"""Who reads a conversation. That is remembered only while this process hears of every change."""

from weakref import WeakValueDictionary

from adapters.slack.accounts import Accounts
from adapters.slack.api import SlackApi
from adapters.slack.channels import Channel
from adapters.slack.markup import Payload
from adapters.slack.people import Profile
from adapters.slack.recent import RecentAnswers, now
from adapters.slack.snapshots import Listing, unless_refused

JOINS = frozenset({"channel_join", "group_join", "member_joined_channel"})
_OTHER_MOVES = frozenset(
    {
        *("channel_leave", "group_leave", "member_left_channel"),
        *("channel_shared", "channel_unshared", "channel_unarchive", "group_unarchive"),
        *("channel_convert_to_private", "channel_convert_to_public"),
    }
)


class Audiences:
    def __init__(self, api: SlackApi, accounts: Accounts, bot: str, *, may_hear_all: bool) -> None:
        """`may_hear_all` says that the app has the events, and that no other process shares it."""
        self._api = api
        self._accounts = accounts
        self._bot = bot
        self._may_hear_all = may_hear_all
        self._hears_all = False
        self._members: RecentAnswers[set[str]] = RecentAnswers()
        self._lists: WeakValueDictionary[str, Listing[str]] = WeakValueDictionary()

    @property
    def has_no_guests(self) -> bool:
        return self._hears_all and self._accounts.has_no_guests

    def is_known_guest(self, person: str) -> bool:
        return self._hears_all and self._accounts.known(person) == "limited"

    async def is_full_member(self, person: str) -> bool:
        known = self._accounts.known(person) if self._hears_all else None
        return (known or await self._accounts.ask(person)) == "full"

    async def members(self, channel: str) -> set[str]:
        known = self._members.get(channel) if self._hears_all else None
        return known or await self.members_now(channel)

    async def members_now(self, channel: str) -> set[str]:
        asked = now()
        listing = self._lists.setdefault(
            channel, Listing(self._api, "conversations.members", "members", str, channel=channel)
        )
        members = set(await unless_refused(listing.read()) or ())
        # Slack tells the bot who joins only those channels that it is in.
        if self._hears_all and self._bot in members:
            self._members.put(channel, members, asked)
        return members

    async def readers(self, home: Channel, members: set[str]) -> set[str]:
        """The people in a conversation, or nobody unless all who read it are full members."""
        # Anyone in the other workspace can read a shared public channel without joining it.
        open_to_others = home.shared and home.visibility == "public"
        if home.external or open_to_others or home.visibility is None:
            return set()
        kinds = await self._accounts.kinds(members - {self._bot})
        if "limited" in kinds.values():
            return set()
        return {person for person, kind in kinds.items() if kind == "full"}

    def on_connection(self, count: int | None) -> None:
        """`count` is how many connections the app now has. Any event may have been missed."""
        self._hears_all = self._may_hear_all and count == 1
        self._members.clear()
        if count != 0:
            self._accounts.forget()

    def on_event(self, kind: str, event: Payload) -> None:
        if kind in ("user_change", "team_join"):
            # An account that is restored or restricted changes channels with no event for each.
            if self._accounts.on_change(Profile.of(event["user"])):
                self._members.clear()
        elif kind in JOINS:
            self._members.drop(event["channel"])
            self._accounts.on_join(event["user"])
        elif kind in _OTHER_MOVES:
            self._members.drop(event["channel"])

    def close(self) -> None:
        for listing in list(self._lists.values()):
            listing.close()
