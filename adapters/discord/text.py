"""A Discord message as readable Markdown."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

import discord

from adapters.discord.parts import Body, shown_file
from adapters.discord.permissions import may_name
from adapters.posts import Attachment

_MARKUP = re.compile(
    r"<(?:(?P<sigil>@&|@!?|#)(?P<id>\d{1,20})"
    r"|a?(?P<emoji>:\w{1,32}:)\d{1,20}"
    r"|t:(?P<seconds>\d{1,10})(?::[a-zA-Z])?"
    r"|(?P<command>/[\w -]{1,98}):\d{1,20})>(?P<space> ?)"
)


def readable(text: str, message: discord.Message, without: Iterable[int] = ()) -> str:
    """Text from `message` with names for its markup, less the mentions of the IDs in `without`."""

    def replacement(markup: re.Match[str]) -> str:
        if markup["id"] and int(markup["id"]) in without:
            return ""
        return _meaning(markup, message) + markup["space"]

    return _MARKUP.sub(replacement, text).strip()


def body_of(message: discord.Message | discord.MessageSnapshot) -> Body:
    # discord.py leaves the attribute unset when Discord omits this optional field.
    components = list(_flattened(getattr(message, "components", ())))
    extras = [*_component_lines(components), *(f"(sticker: {s.name})" for s in message.stickers)]
    writes_embeds = True
    if isinstance(message, discord.Message):
        writes_embeds = message.author.bot
        if message.poll:
            answers = ", ".join(answer.text for answer in message.poll.answers)
            extras.append(f"Poll: {message.poll.question} ({answers})")
    files = [
        Attachment(file.filename, (file.content_type or "").partition(";")[0], file.size, file.url)
        for file in message.attachments
    ]
    uploaded = {file.name for file in files}
    files += [file for file in _component_files(components) if file.name not in uploaded]
    embeds = [embed.to_dict() for embed in message.embeds]
    return Body(message.content, embeds, extras, files, writes_embeds)


def _flattened(components: Iterable[discord.Component]) -> Iterator[discord.Component]:
    for component in components:
        match component:
            case discord.ActionRow() | discord.Container():
                yield from _flattened(component.children)
            case discord.SectionComponent():
                yield from _flattened([*component.children, component.accessory])
            case _:
                yield component


def _component_files(components: Iterable[discord.Component]) -> Iterator[Attachment]:
    for component in components:
        match component:
            case discord.FileComponent():
                yield shown_file(component.media.url, component.media.content_type)
            case discord.MediaGalleryComponent():
                for item in component.items:
                    yield shown_file(item.media.url, item.media.content_type)


def _component_lines(components: Iterable[discord.Component]) -> Iterator[str]:
    for component in components:
        match component:
            case discord.TextDisplay():
                yield component.content
            case discord.Button() if component.url:
                yield f"[{component.label or 'link'}]({component.url})"


def _meaning(markup: re.Match[str], message: discord.Message) -> str:
    if markup["seconds"]:
        return f"{datetime.fromtimestamp(int(markup['seconds']), UTC):%Y-%m-%d %H:%M} UTC"
    if not markup["id"]:
        return markup["emoji"] or markup["command"]
    target, guild = int(markup["id"]), message.guild
    match markup["sigil"]:
        case "#":
            channel = guild.get_channel_or_thread(target) if guild else None
            if channel is None:
                return "#unknown-channel"
            return f"#{channel.name if may_name(channel, message.channel) else 'private-channel'}"
        case "@&":
            role = guild.get_role(target) if guild else None
            return f"@{role.name if role else 'unknown-role'}"
    user = discord.utils.get(message.mentions, id=target)
    return f"@{user.display_name if user else 'unknown-user'}"
