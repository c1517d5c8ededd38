"""People's notes about themselves, from `/memory me`.

They are messages in one extra conversation of each space, so that they are erased as any other.
"""

from storage import conversations
from storage.conversations import PROFILES, Address
from storage.database import Sql
from storage.messages import log
from storage.messages.message import StoredMessage


def address_in(space: str) -> Address:
    return Address(f"{PROFILES}{space}", visibility="direct")


def note_of(sql: Sql, space: str, person_id: str) -> StoredMessage | None:
    conversation = conversations.find(sql, address_in(space).id)
    if conversation is None or conversation.erasing:
        return None
    rest = "kind = 'note' AND author_id = ? ORDER BY time DESC, seq DESC LIMIT 1"
    return next(iter(log.select(sql, conversation, rest, person_id)), None)
