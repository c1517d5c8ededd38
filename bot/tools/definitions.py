"""What each tool is called and takes. They go with every question, so each word has a cost."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from memory.model import Tool
from memory.search.errors import SearchError


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class SearchArguments(Arguments):
    query: str = Field(
        description="A few concrete words, in the chat's own language, and any of the filters "
        "from:NAME in:#channel on:DATE after:DATE before:DATE has:link has:file. "
        "after and before leave out their day"
    )
    limit: int = Field(default=0, ge=0, description="Messages; 1 if you only need the counts")


class ReadArguments(Arguments):
    channel: str = Field(default="", description="Its name. Unset, every channel")
    after: str = Field(default="", description="ISO 8601 time of the start. Unset, the latest")
    before: str = Field(default="", description="ISO 8601 time of the end; a date is midnight")
    around: str = Field(default="", description="A marker such as m3, or a message link")
    limit: int = Field(default=0, ge=0)


def _schema(arguments: type[Arguments]) -> dict[str, Any]:
    """Only the keywords that every provider takes."""
    full = arguments.model_json_schema()
    properties = {
        name: {key: field[key] for key in ("type", "description") if key in field}
        for name, field in full["properties"].items()
    }
    return {"type": "object", "properties": properties, "required": full.get("required", [])}


SEARCH = Tool(
    "search_messages",
    "Search all stored chat, when what you were given lacks the answer or may be only part of a "
    "list. Filters with no words list their matches, and count them by author and channel. "
    "Messages that you have already are not repeated.",
    _schema(SearchArguments),
)
READ = Tool(
    "read_messages",
    "Read a period in order, or with `around` a message's thread or surroundings.",
    _schema(ReadArguments),
)
TOOLS = (SEARCH, READ)

A = TypeVar("A", bound=Arguments)


def checked(kind: type[A], given: Mapping[str, object] | None) -> A:
    if given is None:
        raise SearchError("The arguments were cut off or not JSON. Call again with shorter ones.")
    try:
        # Many models send null for what they mean to leave out.
        return kind.model_validate({key: it for key, it in given.items() if it is not None})
    except ValidationError as error:
        name, *_ = error.errors()[0]["loc"]
        if name not in kind.model_fields:
            raise SearchError(f"The arguments are: {', '.join(kind.model_fields)}.") from None
        raise SearchError(f"`{name}`: {error.errors()[0]['msg']}.") from None
