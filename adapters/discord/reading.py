"""Discord's messages as posts, and which of them are meant for the bot."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import discord

from adapters.commands import CommandSpec, is_command
from adapters.discord.access import SeenRoles
from adapters.discord.parts import attachments_of, parts_of, webhook_speaker
from adapters.discord.places import Places
from adapters.discord.text import body_of, readable
from adapters.posts import Author, Place, Post

# Every other type is a notice from Discord itself: a join, a pin, a boost.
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


class PostReader:
    def __init__(
        self, bot_id: int, commands: Sequence[CommandSpec], places: Places, *, sees_content: bool
    ) -> None:
        self.bot_id = bot_id
        self.sees_content = sees_content
        self._commands = commands
        self._places = places

    def is_incoming(self, message: discord.Message) -> bool:
        return message.author.id != self.bot_id and _is_written(message)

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
            or message.message_snapshots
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
        own, forwards = body_of(message), [*map(body_of, message.message_snapshots)]
        if _starts_empty_thread(message):
            own = replace(own, content="")
        post = Post(
            place=place,
            id=str(message.id),
            time=message.created_at,
            author=self._speaker(message),
            text=_HIDDEN_QUESTION if hidden else readable(own.text, message, without=mentions),
            reply_to=_replied_id(message),
            addressed=addressed,
            edited=message.edited_at,
        )
        if message.author.id == self.bot_id:
            return post
        parts = parts_of(own, forwards, self._title(message), partial(readable, message=message))
        return replace(post, attachments=attachments_of(own, forwards), parts=parts)

    def conversation(self, messages: Sequence[discord.Message], place: Place) -> list[Post]:
        """Fetched messages, less notices, blanks, commands and the bot's answers to commands."""
        posts = []
        for message in messages:
            if not _is_written(message) or self.is_hidden(message):
                continue
            replied = _replied_message(message) if message.author.id == self.bot_id else None
            if replied and self.is_command(self.post(replied, place)):
                continue
            post = self.post(message, place)
            if post.has_content and not self.is_command(post):
                posts.append(post)
        return posts

    def _speaker(self, message: discord.Message) -> Author:
        # An app's answer to a slash command also comes by webhook, under the app's own ID.
        if message.webhook_id and message.webhook_id != message.application_id:
            return webhook_speaker(str(message.webhook_id), message.author.name)
        return self.author(message.author, message.channel.id)

    def _title(self, message: discord.Message) -> str:
        """The name of the public thread that the message starts, which has the message's ID."""
        guild = message.guild
        thread = guild and (message.thread or self._places.known(guild.id, message.id))
        if not isinstance(thread, discord.Thread):
            return message.content if _starts_empty_thread(message) else ""
        return "" if thread.is_private() or _may_quote_old_text(thread, message) else thread.name

    def _mentions_of_bot(self, message: discord.Message) -> list[int]:
        # Autocomplete often offers the role that Discord made for the bot, under the same name.
        return [user.id for user in message.mentions if user.id == self.bot_id] + [
            role.id
            for role in message.role_mentions
            if role.tags and role.tags.bot_id == self.bot_id
        ]


def _is_written(message: discord.Message) -> bool:
    return message.type in _WRITTEN or _starts_empty_thread(message)


def _starts_empty_thread(message: discord.Message) -> bool:
    """A thread that is made under no message has a notice for its root."""
    thread_id = message.reference and message.reference.channel_id
    return message.type is discord.MessageType.thread_created and thread_id == message.id


def _may_quote_old_text(thread: discord.Thread, root: discord.Message) -> bool:
    """A thread under a message is often named by its first words, which an edit takes back."""
    if root.edited_at is None or root.channel.id == thread.id:
        return False
    return thread.created_at is None or thread.created_at <= root.edited_at


def _replied_id(message: discord.Message) -> str | None:
    """Old replies have the default type. So do forwards, and posts from a followed channel."""
    reference = message.reference
    if reference is None or reference.type is discord.MessageReferenceType.forward:
        return None
    is_reply = reference.message_id and (
        message.type is discord.MessageType.reply or reference.channel_id == message.channel.id
    )
    return str(reference.message_id) if is_reply else None


def _replied_message(message: discord.Message) -> discord.Message | None:
    resolved = message.reference.resolved if message.reference and _replied_id(message) else None
    return resolved if isinstance(resolved, discord.Message) else None
