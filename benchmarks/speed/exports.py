"""Generated chat, written in each format that `backscroll import` reads."""

import json
import zipfile
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from benchmarks.speed.talk import NAMES, Line, Talk
from tests.fakes.chat import Channel, User

EXCHANGE_EVERY = 20
_FIRST_ID = 10**17


def write_backscroll(
    path: Path, channels: Iterable[Channel], size: int, people: Sequence[User], bot: User | None
) -> None:
    """With a `bot`, a tenth of the messages are questions to it and its replies."""
    with path.open("w", encoding="utf-8") as file:
        for channel in channels:
            for number, line in enumerate(Talk(channel.name).history(size)):
                is_reply = bot and number % EXCHANGE_EVERY == 1
                author = bot if is_reply else people[line.author]
                fields = {
                    "id": str(_FIRST_ID + number),
                    "author": author.name,
                    "time": line.time.isoformat(),
                    "text": line.text,
                    "conversation": channel.conversation,
                    "channel": channel.name,
                    "visibility": "public",
                    "author_id": author.id,
                    "kind": "bot" if is_reply else "person",
                    "addressed": bool(bot) and number % EXCHANGE_EVERY < 2,
                    "reply_to": str(_FIRST_ID + number - 1) if is_reply else None,
                }
                print(json.dumps(fields), file=file)


def write_discord(path: Path, channel: Channel, size: int, people: Sequence[User]) -> None:
    """With every field that DiscordChatExporter writes, as all of them have to be parsed."""
    _, guild_id, channel_id = channel.conversation.split(":")
    guild = {"id": guild_id, "name": "Home"}
    place = {"id": channel_id, "type": "GuildTextChat", "name": channel.name}
    with path.open("w", encoding="utf-8") as file:
        file.write(f'{{"guild": {json.dumps(guild)}, "channel": {json.dumps(place)}, "messages": [')
        for number, line in enumerate(Talk(channel.name).history(size)):
            message = _discord_message(number, line, people[line.author])
            file.write(f"{',' if number else ''}\n{json.dumps(message)}")
        file.write(f'], "messageCount": {size}}}')


def _discord_message(number: int, line: Line, user: User) -> dict[str, object]:
    author = {"id": user.id, "name": user.name.lower(), "nickname": user.name, "isBot": False}
    looks = {"discriminator": "0000", "color": None, "roles": []}
    return {
        "id": str(_FIRST_ID + number),
        "type": "Default",
        "timestamp": line.time.isoformat(timespec="milliseconds"),
        **dict.fromkeys(("timestampEdited", "callEndedTimestamp")),
        "isPinned": False,
        "content": line.text,
        "author": author | looks | {"avatarUrl": f"https://example.com/avatars/{user.id}.png"},
        **dict.fromkeys(("attachments", "embeds", "stickers", "reactions", "mentions"), ()),
    }


def write_slack(path: Path, channels: int, size: int) -> None:
    users = [{"id": f"U{n}", "team_id": "T1", "name": name} for n, name in enumerate(NAMES)]
    rooms = [{"id": f"C{number}", "name": f"room-{number}"} for number in range(channels)]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("users.json", json.dumps(users))
        archive.writestr("channels.json", json.dumps(rooms))
        for room in rooms:
            history = Talk(room["name"]).history(size)
            for day, lines in groupby(history, lambda line: line.time.date()):
                messages = list(map(_slack_message, lines))
                archive.writestr(f"{room['name']}/{day}.json", json.dumps(messages))


def _slack_message(line: Line) -> dict[str, object]:
    section = {"type": "rich_text_section", "elements": [{"type": "text", "text": line.text}]}
    return {
        "type": "message",
        "user": f"U{line.author}",
        "ts": f"{line.time.timestamp():.6f}",
        "text": line.text,
        "team": "T1",
        "user_profile": {"real_name": NAMES[line.author], "display_name": "", "team": "T1"},
        "blocks": [{"type": "rich_text", "elements": [section]}],
    }
