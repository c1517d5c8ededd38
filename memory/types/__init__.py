"""The memory types. A new one is a module here, and a line in `TYPES`."""

from memory.types import auto, buffer, entity, graph, summary, summary_buffer, token, vector, window
from memory.types.base import Choice, MemoryType

TYPES: tuple[MemoryType, ...] = (
    auto.TYPE,
    buffer.TYPE,
    window.TYPE,
    token.TYPE,
    summary.TYPE,
    summary_buffer.TYPE,
    entity.TYPE,
    graph.TYPE,
    vector.TYPE,
)

# These look for messages that bear on a question, and so may read other channels.
RECALLING = (auto.TYPE, vector.TYPE)

_BY_NAME = {name.lower(): kind for kind in TYPES for name in (kind.name, *kind.langchain_names)}


def find_type(name: str) -> MemoryType | None:
    return _BY_NAME.get(name.lower().replace("_", "-"))


def choose(kind: MemoryType, size: int | None = None) -> Choice:
    return Choice(kind, (size or kind.size.default) if kind.size else 0)
