"""Discord's messages as posts, and which of them are meant for the bot."""

from collections.abc import Sequence

import discord

from adapters.commands import CommandSpec, is_command
from adapters.discord.access import SeenRoles
from adapters.discord.text import readable_text
from adapters.posts import Attachment, Author, Place, Post

# Every other type is a notice from Discord itself: a join, a pin, a new thread.
_WRITTEN = {
    discord.MessageType.default,
    discord.MessageType.reply,
    discord.MessageType.chat_input_command,
    discord.MessageType.context_menu_command,
}
_HIDDEN_QUESTION = (
    "(Discord hid this message's text from the bot. To be heard, mention the bot itself rather "
    "than its role, or leave the ping on when replying.)"
)


class Reader:
    def __init__(self, bot_id: int, commands: Sequence[CommandSpec], *, sees_content: bool) -> None:
        self.bot_id = bot_id
        self.sees_content = sees_content
        self._commands = commands

    def is_incoming(self, message: discord.Message) -> bool:
        return message.author.id != self.bot_id and message.type in _WRITTEN

    def is_command(self, post: Post) -> bool:
        return post.addressed and is_command(post.text, self._commands)

    def is_hidden(self, message: discord.Message) -> bool:
        """Whether Discord blanked it, for want of the Message Content intent."""
        return not (
            self.sees_content
            or message.content
            or message.attachments
            or message.embeds
            or message.stickers
            or message.guild is None
        )

    def author(self, user: discord.User | discord.Member, channel_id: int) -> Author:
        if user.bot:
            return Author(
                str(user.id), user.display_name, "bot" if user.id == self.bot_id else "app"
            )
        roles = SeenRoles.of(user, channel_id) if isinstance(user, discord.Member) else ()
        return Author(str(user.id), user.display_name, roles=roles)

    def post(self, message: discord.Message, place: Place) -> Post:
        mentions = [] if message.author.bot else self._mentions_of_bot(message)
        replied = _replied_message(message)
        answers_bot = replied is not None and replied.author.id == self.bot_id
        addressed = not message.author.bot and (place.direct or answers_bot or bool(mentions))
        hidden = addressed and self.is_hidden(message)
        reference = message.reference if message.type is discord.MessageType.reply else None
        return Post(
            place=place,
            id=str(message.id),
            time=message.created_at,
            author=self.author(message.author, message.channel.id),
            text=_HIDDEN_QUESTION if hidden else readable_text(message, without=mentions),
            reply_to=str(reference.message_id) if reference else None,
            addressed=addressed,
            attachments=() if message.author.id == self.bot_id else _attachments(message),
            edited=message.edited_at,
        )

    def conversation(self, messages: Sequence[discord.Message], place: Place) -> list[Post]:
        """Fetched messages, less notices, blanks, commands and the bot's answers to commands."""
        posts = []
        for message in messages:
            if message.type not in _WRITTEN or self.is_hidden(message):
                continue
            replied = _replied_message(message) if message.author.id == self.bot_id else None
            if replied and self.is_command(self.post(replied, place)):
                continue
            post = self.post(message, place)
            if (post.text or post.attachments) and not self.is_command(post):
                posts.append(post)
        return posts

    def _mentions_of_bot(self, message: discord.Message) -> list[int]:
        # Autocomplete often offers the role that Discord made for the bot, under the same name.
        return [user.id for user in message.mentions if user.id == self.bot_id] + [
            role.id
            for role in message.role_mentions
            if role.tags and role.tags.bot_id == self.bot_id
        ]


def _replied_message(message: discord.Message) -> discord.Message | None:
    if message.type is not discord.MessageType.reply or message.reference is None:
        return None
    resolved = message.reference.resolved
    return resolved if isinstance(resolved, discord.Message) else None


def _attachments(message: discord.Message) -> tuple[Attachment, ...]:
    forwarded = [file for snapshot in message.message_snapshots for file in snapshot.attachments]
    return tuple(
        Attachment(file.filename, (file.content_type or "").partition(";")[0], file.size, file.url)
        for file in message.attachments + forwarded
    )
