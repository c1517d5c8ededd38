"""Replies whose sources are yet to be found. No erasure in their conversation goes ahead of that.

They are those from an import or from format 1, and those that drew on a summary or on facts.
"""

from storage.conversations import Conversation
from storage.database import Sql


def note_imported(sql: Sql, conversation: Conversation) -> None:
    """For the replies that have been added since `conversation` was locked."""
    sql.run(
        "INSERT INTO untraced_replies (conversation, seq) SELECT conversation, seq FROM messages"
        " WHERE conversation = ? AND seq > ? AND kind = 'bot'",
        conversation.key,
        conversation.last_seq,
    )
