"""What reading an export gives."""

from dataclasses import dataclass

from adapters.posts import Post

WRONG_SHAPE = (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError)
"""What is raised on reading a JSON value that is not what its format promises."""


class ExportError(Exception):
    """An export is refused. The message is one line that names the file, the cause and the fix."""


@dataclass(frozen=True, slots=True)
class ExportedMessage:
    post: Post
    attached: str = ""
    """What came with it, as it was stored."""
    note: bool = False
    """It came from `/memory remember`."""
    drew_on: tuple[str, ...] = ()
    """For a reply, the IDs of the other conversations that its prompt held."""


@dataclass(frozen=True, slots=True)
class Skipped:
    """One message that is left out, or a whole file or folder."""

    reason: str
    file: str | None = None
    """Set when a whole file or folder is left out, which the user should hear of by name."""


NOTICE = Skipped("system notice")
EMPTY = Skipped("empty message")
MALFORMED = Skipped("malformed message")
