"""A Discord message as readable Markdown."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

import discord

_MARKUP = re.compile(
    r"<(?:(?P<sigil>@&|@!?|#)(?P<id>\d{1,20})"
    r"|a?(?P<emoji>:\w{1,32}:)\d{1,20}"
    r"|t:(?P<seconds>\d{1,10})(?::[a-zA-Z])?"
    r"|(?P<command>/[\w -]{1,98}):\d{1,20})>(?P<space> ?)"
)


def readable_text(message: discord.Message, without: Iterable[int] = ()) -> str:
    """All that a reader would see, less the mentions of the IDs in `without`."""
    # A person cannot write an embed: theirs are link previews, in someone else's words.
    lines = list(_lines(message, embeds=message.author.bot))
    if message.poll:
        answers = ", ".join(answer.text for answer in message.poll.answers)
        lines.append(f"Poll: {message.poll.question} ({answers})")
    for snapshot in message.message_snapshots:
        forwarded = "\n".join(_lines(snapshot, embeds=True))
        lines.append(f"Forwarded:\n{forwarded}".replace("\n", "\n> "))

    def readable(markup: re.Match[str]) -> str:
        if markup["id"] and int(markup["id"]) in without:
            return ""
        return _meaning(markup, message) + markup["space"]

    return _MARKUP.sub(readable, "\n".join(lines)).strip()


def _lines(message: discord.Message | discord.MessageSnapshot, *, embeds: bool) -> Iterator[str]:
    if message.content:
        yield message.content
    for embed in message.embeds if embeds else ():
        fields = [f"{field.name}: {field.value}" for field in embed.fields]
        heading = [embed.author.name, embed.title, embed.url]
        yield from filter(None, [*heading, embed.description, *fields, embed.footer.text])
    # discord.py leaves the attribute unset when Discord omits this optional field.
    yield from _component_lines(getattr(message, "components", ()))
    for sticker in message.stickers:
        yield f"(sticker: {sticker.name})"


def _component_lines(components: Iterable[discord.Component]) -> Iterator[str]:
    for component in components:
        match component:
            case discord.TextDisplay():
                yield component.content
            case discord.Button() if component.url:
                yield f"[{component.label or 'link'}]({component.url})"
            case discord.ActionRow() | discord.Container():
                yield from _component_lines(component.children)
            case discord.SectionComponent():
                yield from _component_lines([*component.children, component.accessory])


def _meaning(markup: re.Match[str], message: discord.Message) -> str:
    if markup["seconds"]:
        return f"{datetime.fromtimestamp(int(markup['seconds']), UTC):%Y-%m-%d %H:%M} UTC"
    if not markup["id"]:
        return markup["emoji"] or markup["command"]
    target, guild = int(markup["id"]), message.guild
    match markup["sigil"]:
        case "#":
            channel = guild.get_channel_or_thread(target) if guild else None
            return f"#{channel.name if channel else 'unknown-channel'}"
        case "@&":
            role = guild.get_role(target) if guild else None
            return f"@{role.name if role else 'unknown-role'}"
    user = discord.utils.get(message.mentions, id=target)
    return f"@{user.display_name if user else 'unknown-user'}"
