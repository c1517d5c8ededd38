"""Finds the stored messages that answer a question, with no model call."""

from memory.recall.query import Hit, Query
from memory.recall.remote import Embeddings, NamedEmbeddings
from memory.recall.service import Recall

__all__ = ["Embeddings", "Hit", "NamedEmbeddings", "Query", "Recall"]
