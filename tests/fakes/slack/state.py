"""What the fake workspace holds, and how it shows in payloads."""

import asyncio
import itertools
import re
import time
from bisect import insort
from collections import defaultdict
from dataclasses import dataclass, field

from tests.fakes.chat import Channel, Said, User

TEAM, APP, BOT_ID = "T0TEAM", "A0APP", "B0BOT"
BOT = User("U0BOT", "Backscroll")
BOT_TOKEN, APP_TOKEN = "xoxb-fake", "xapp-fake"
SITE = "https://example.slack.com/"


@dataclass
class Message(Said):
    """`text` is what was typed, or the bot's Markdown; `fields` overrides parts of the payload."""

    fields: dict = field(default_factory=dict)
    question: str | None = None
    streaming: bool = False
    sent: str = ""
    """The bot's text before Slack turns its escapes back into characters."""


@dataclass
class Room(Channel):
    kind: str = "channel"
    member: bool = True
    shared: bool | str = False
    """True for Slack Connect; or `pending`, or `grid` for another workspace of the organisation."""
    members: set | None = None
    """The IDs of its people. Until it is set, they are all of the workspace's full members."""
    archived: bool = False
    topic: str = ""
    messages: dict = field(default_factory=dict, repr=False, compare=False)
    listed: list = field(default_factory=list, repr=False, compare=False)
    replies: dict = field(default_factory=lambda: defaultdict(dict), repr=False, compare=False)
    from_bot: dict = field(default_factory=dict, repr=False, compare=False)
    questions: dict = field(default_factory=dict, repr=False, compare=False)


@dataclass
class Send:
    """The bot made text visible, at this `perf_counter` time."""

    time: float
    method: str
    message: Message
    text: str


class State:
    def __init__(self):
        self.users = {BOT.id: BOT}
        self.teams = {}
        self.accounts = defaultdict(dict)
        self.rooms = {}
        self.dms = {}
        self.answers = defaultdict(dict)
        self.sends = []
        self.first_answered = {}
        self._numbers = itertools.count(1)
        self._last_tick = 0
        self._ticks = set()
        self._waiters = defaultdict(list)

    def new_id(self, prefix):
        return f"{prefix}{next(self._numbers):08d}"

    def add_room(self, prefix, name, **details):
        room_id = self.new_id(prefix)
        self.rooms[room_id] = Room(room_id, name, f"slack:{TEAM}:{room_id}", **details)
        return self.rooms[room_id]

    def dm(self, user):
        if user.id not in self.dms:
            self.dms[user.id] = self.add_room("D", "", kind="im", members={user.id})
        return self.dms[user.id]

    def is_full_member(self, user_id):
        account = self.accounts[user_id]
        limited = any(map(account.get, ("is_restricted", "deleted", "is_bot")))
        return self.teams.get(user_id) == TEAM and not limited

    def members(self, room):
        """Slack takes a deactivated account out of its channels, but not its group DMs."""
        if room.members is None:
            return set(filter(self.is_full_member, self.users))
        if room.kind == "mpim":
            return set(room.members)
        return {each for each in room.members if not self.accounts[each].get("deleted")}

    def timestamp(self, when=None):
        if when is None:
            tick = self._last_tick = max(self._last_tick + 1, time.time_ns() // 1000)
        else:
            tick = round(when.timestamp() * 1_000_000)
            while tick in self._ticks:
                tick += 1
            self._ticks.add(tick)
        return f"{tick // 1_000_000}.{tick % 1_000_000:06d}"

    def add(self, room, user, text, thread=None, when=None, **fields):
        message = Message(self.timestamp(when), room, user, text, thread, fields)
        room.messages[message.id] = message
        if not thread or fields.get("subtype") == "thread_broadcast":
            insort(room.listed, message.id, key=float)
        if thread:
            room.replies[thread][message.id] = message
        if user is BOT:
            room.from_bot[message.id] = message
        return message

    def remove(self, message):
        room = message.channel
        room.messages.pop(message.id, None)
        room.from_bot.pop(message.id, None)
        room.replies.get(message.thread, {}).pop(message.id, None)
        self.answers.get(message.question, {}).pop(message.id, None)

    def record_send(self, method, message):
        self.sends.append(Send(time.perf_counter(), method, message, message.text))
        self.wake("sends")
        if message.question:
            self.answers[message.question][message.id] = message
            self.first_answered.setdefault(message.question, self.sends[-1].time)
            self.wake(message.question)

    def wake(self, key):
        for waiter in self._waiters.pop(key, ()):
            if not waiter.done():
                waiter.set_result(None)

    async def until(self, keys, condition, timeout):
        """Wait for `condition`, which is checked whenever one of `keys` is woken."""
        async with asyncio.timeout(timeout):
            while not (result := condition()):
                waiter = asyncio.get_running_loop().create_future()
                for key in keys:
                    self._waiters[key].append(waiter)
                await waiter
        return result


def to_mrkdwn(text):
    """As Slack's client sends it: escaped, links wrapped, and `<@U1>` and `<#C1>` left be."""
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    text = re.sub(r"&lt;([@#][A-Z0-9]+)&gt;", r"<\1>", text)
    return re.sub(r"https?://[^\s)]+", r"<\g<0>>", text)


def payload(message, *, metadata=False):
    body = {"type": "message", "user": message.user.id, "ts": message.id, "team": TEAM}
    body["text"] = to_mrkdwn(message.text)
    if message.user is BOT:
        body |= {"bot_id": BOT_ID, "app_id": APP, "bot_profile": {"name": BOT.name}}
    if message.thread:
        body["thread_ts"] = message.thread
    elif replies := message.channel.replies.get(message.id):
        last = next(reversed(replies))
        body |= {"thread_ts": message.id, "reply_count": len(replies), "latest_reply": last}
    body |= message.fields
    if not metadata:
        body.pop("metadata", None)
    return {key: value for key, value in body.items() if value is not None}
