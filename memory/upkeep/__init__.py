"""Keeps summaries and facts up to date, behind the replies."""

from memory.upkeep.estimate import Owed
from memory.upkeep.worker import Upkeep

__all__ = ["Owed", "Upkeep"]
