"""Admits a note only within its channel's small budget, and its author's share of that."""

from typing import Literal

from memory.context import Quote
from memory.prompts.given import NOTES_TOKENS
from memory.transcript import total_cost
from storage import conversations
from storage.conversations import Address
from storage.database import Sql
from storage.messages import appending, log
from storage.messages.appending import NewMessage

# Shares of the budget. Members together cannot fill it, so that an admin's note still fits.
ONE_MEMBER = 0.25
ALL_MEMBERS = 0.75


def add(
    sql: Sql, address: Address, note: NewMessage, is_admin: bool
) -> Literal["added", "full", "over share", "opted out"]:
    conversation = conversations.enter(sql, address)
    messages = [
        *appending.unstored(sql, conversation, [note]),
        # No note costs less than a token.
        *log.notes(sql, conversation, NOTES_TOKENS),
    ]
    quotes = [Quote(message, message.content) for message in messages]
    own = (quote for quote in quotes if quote.message.author_id == note.author_id)
    if not is_admin and total_cost(own) > NOTES_TOKENS * ONE_MEMBER:
        return "over share"
    if total_cost(quotes) > NOTES_TOKENS * (1 if is_admin else ALL_MEMBERS):
        return "full"
    return "added" if appending.append(sql, conversation, [note]).added else "opted out"
