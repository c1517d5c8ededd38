"""What the bot knows of itself: where it is, and what it hears there."""

from collections import Counter

from memory.context import Context
from memory.scope import Scope
from storage.conversations import Conversation
from storage.messages.message import Message
from storage.people import plain_name

NOT_LISTENING = (
    "I am not listening in this channel, so I remember only what is said to me. "
    "An admin can change that with `/memory listen on`."
)

_PLATFORMS = {"discord": "Discord", "slack": "Slack"}
_HEARS_LITTLE = "only messages to you are stored until an admin runs /memory listen on"
_NO_HISTORY = "the asker may not see past messages"
LONGEST_SITUATION = f"You are in a Discord channel, where {_HEARS_LITTLE}."


def is_direct(conversation: Conversation) -> bool:
    """A DM or the terminal. A private thread has a parent."""
    is_private = conversation.visibility == "direct" and conversation.parent is None
    return is_private or not conversation.in_server


def hears_all(conversation: Conversation) -> bool:
    return bool(conversation.listening_since) or is_direct(conversation)


def channel_name(conversation: Conversation) -> str:
    """On one line and without a transcript's punctuation, as a name is users' text."""
    if is_direct(conversation) and not conversation.id.startswith("terminal:"):
        return "(direct messages)"
    return f"#{plain_name(conversation.name or conversation.id.rpartition(':')[2])}"


def completeness(context: Context, question: Message) -> str:
    """Saves the model a search that could find nothing more."""
    if not (scope := context.scope) or not scope.reads_history:
        return ""
    quotes = list(context.quotes())
    if len(quotes) + 1 < scope.home.size:
        return ""
    whole = {it.message.key for it in quotes if it.text == it.message.content}
    held = Counter(key.conversation for key in whole | {question.key} if key)
    lacking = [it.key for it in scope.conversations if held[it.key] < it.size]
    if scope.home.key in lacking:
        return ""
    if lacking:
        # The command line's own conversation is always empty.
        only_here = "You have all that is stored here, but not of other channels."
        return only_here if scope.home.size else ""
    return "You have all the stored messages that can be read from here."


def situation(scope: Scope) -> str:
    """For the system role, so it holds nothing that a user wrote."""
    platform = _PLATFORMS.get(scope.home.id.partition(":")[0])
    if platform is None:
        return "You are in a terminal."
    if is_direct(scope.home):
        return f"You are in a {platform} direct message."
    state = "all messages are stored" if hears_all(scope.home) else _HEARS_LITTLE
    return (
        f"You are in a {platform} channel, where {state if scope.reads_history else _NO_HISTORY}."
    )
