"""Tells someone what they missed: notes on each part of the period, then one digest of them."""

from memory.catchup.digest import CatchUp, catch_up
from memory.catchup.lines import Recipient
from memory.catchup.markers import cited_in
from memory.catchup.writing import Progress

__all__ = ["CatchUp", "Progress", "Recipient", "catch_up", "cited_in"]
