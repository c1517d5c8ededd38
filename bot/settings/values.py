"""The kinds of value that settings take, each with its check."""

import re
from functools import cache
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    AnyHttpUrl,
    AnyWebsocketUrl,
    BeforeValidator,
    NonNegativeInt,
    SecretStr,
    TypeAdapter,
    ValidationError,
)
from pydantic_settings import NoDecode


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


def _url(kind: type, example: str) -> AfterValidator:
    def check(url: str) -> str:
        try:
            TypeAdapter(kind).validate_python(url)
        except ValidationError:
            raise ValueError(f"should be a full URL, such as {example}") from None
        return url

    return AfterValidator(check)


def _check_token(token: SecretStr) -> SecretStr:
    # HTTP libraries quote a header that they cannot send in their error.
    if not all("!" <= character <= "~" for character in token.get_secret_value()):
        raise ValueError("holds a space or a character that no token has; copy it again")
    return token


def _check_ids(ids: frozenset[str]) -> frozenset[str]:
    # A list that matched nobody would silently shut everybody out.
    if not all(re.fullmatch(r"[\w.:-]+", one_id) for one_id in ids):
        raise ValueError("should be IDs, not names or mentions, with commas between them")
    return ids


@cache
def _zone_names() -> dict[str, str]:
    """Each zone's name, by that name in lower case and by its city alone."""
    names = sorted(available_timezones(), key=len, reverse=True)
    return {key.lower(): name for name in names for key in (name.rpartition("/")[2], name)}


def find_zone(name: str) -> ZoneInfo | None:
    """From an IANA name in any letter case, or its city: `europe/lisbon`, `New York`."""
    found = _zone_names().get("_".join(name.lower().split()))
    # The database's own names for offsets, such as GMT+2, have the opposite sign to people's.
    is_ambiguous = name.lower().startswith(("gmt+", "gmt-"))
    return ZoneInfo(found) if found and not is_ambiguous else None


def _check_zone(name: str) -> str:
    if zone := find_zone(name):
        return zone.key
    raise ValueError("should be a time zone's name, such as Europe/Lisbon")


Names = Annotated[frozenset[str], NoDecode, BeforeValidator(_split_commas)]
Ids = Annotated[Names, AfterValidator(_check_ids)]
Numbers = Annotated[frozenset[NonNegativeInt], NoDecode, BeforeValidator(_split_commas)]
HttpUrl = Annotated[str, _url(AnyHttpUrl, "http://127.0.0.1:8000/v1")]
SocketUrl = Annotated[str, _url(AnyWebsocketUrl, "ws://127.0.0.1:8000/gateway")]
Token = Annotated[SecretStr, AfterValidator(_check_token)]
ZoneName = Annotated[str, AfterValidator(_check_zone)]
