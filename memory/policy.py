"""What a memory type asks of upkeep."""

from dataclasses import dataclass

from storage.derived.segments import LayerName


@dataclass(frozen=True, slots=True)
class Policy:
    layer: LayerName
    wait_tokens: int
    """The newest messages are due once they add up to more than this."""
    wait_share: float = 0
    """Or, if set, once they are this share of the conversation. So a small chat shows results at
    once, and batches grow with it."""
    wait_messages: int = 0
    """Where that growth ends."""
    keep_tokens: int | None = None
    """If set, this much of the newest is left for later, and so is an exchange that can wait."""
    reach_tokens: int | None = None
    """If set, older messages are left alone, and summaries are not rolled up."""
    summary_tokens: int = 0
    """The budget of the whole summary."""
