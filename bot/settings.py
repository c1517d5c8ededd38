"""The operator's settings, from the environment and then `.env`."""

import os
import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from io import StringIO
from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from dotenv.parser import parse_stream
from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    AnyHttpUrl,
    AnyWebsocketUrl,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    SecretStr,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

PREFIX = "BACKSCROLL_"
DEFAULT_MODEL = "gpt-6-luna"

_PLAINER = {
    "int_parsing": "should be a whole number, in digits alone",
    "float_parsing": "should be a number, such as 0.5",
}


class SettingsError(Exception):
    """A line for each wrong setting, naming it and its fix. It never holds a value."""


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
    """By their folded spelling, and by their city alone."""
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


class Settings(BaseSettings):
    """The reference page is generated from these descriptions."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_ignore_empty=True,
        validate_by_name=True,
        str_strip_whitespace=True,
        hide_input_in_errors=True,
        frozen=True,
    )

    discord_token: Token | None = Field(
        default=None, validation_alias="DISCORD_TOKEN", description="The Discord bot's token."
    )
    slack_bot_token: Token | None = Field(
        default=None,
        validation_alias="SLACK_BOT_TOKEN",
        description="The Slack app's bot token (`xoxb-`).",
    )
    slack_app_token: Token | None = Field(
        default=None,
        validation_alias="SLACK_APP_TOKEN",
        description="The Slack app's app-level token (`xapp-`), with `connections:write`.",
    )
    openai_api_key: Token | None = Field(
        default=None,
        validation_alias="OPENAI_API_KEY",
        description="The key for OpenAI or a compatible server. A local one needs none.",
    )
    openai_base_url: HttpUrl | None = Field(
        default=None,
        validation_alias="OPENAI_BASE_URL",
        description="An OpenAI-compatible server, such as `http://127.0.0.1:11434/v1`.",
    )

    model: str = Field(
        default=DEFAULT_MODEL,
        description="A model on that server, or `provider:model` with `anthropic`, "
        "`google_genai`, `groq` or `ollama`.",
    )
    upkeep_model: str | None = Field(
        default=None, description="The model for summaries and facts, if not the same one."
    )
    allowed_models: Names = Field(
        default=frozenset(),
        description="Other models that an admin may choose for a channel, comma-separated.",
    )
    context_tokens: int | None = Field(
        default=None,
        ge=512,
        description="The model's window, which prompt and reply share. Unset, it comes from "
        "the model's profile, else 4,096.",
    )
    reply_tokens: PositiveInt = Field(
        default=2_000, description="The longest reply, hidden reasoning included."
    )
    temperature: float | None = Field(
        default=None, ge=0, le=2, description="Sampling temperature. Unset, the model's own."
    )
    model_timeout: float = Field(
        default=120,
        gt=0,
        le=3_600,
        description="Seconds to wait for the model to start, and then for each further piece.",
    )
    embeddings: str | None = Field(
        default=None,
        description="A LangChain embeddings model as `provider:model`, in place of the built-in "
        "one. It is sent every stored message.",
    )

    database: str = Field(
        default_factory=lambda: str(user_data_path("backscroll", False) / "backscroll.db"),
        repr=False,
        description="A SQLite path, or a `postgresql://` URL (the `postgres` extra). Unset, "
        "a file in the user's data folder.",
    )
    memory_type: str = Field(
        default="auto", description="The memory type of channels that have chosen none."
    )

    search_rounds: int = Field(
        default=3,
        ge=0,
        le=10,
        description="Rounds of searching that the model may do before it answers; 0 offers it "
        "no tools.",
    )
    timezone: Annotated[str, AfterValidator(_check_zone)] | None = Field(
        default=None,
        description="The time zone of people who have none of their own, such as "
        "`Europe/Lisbon`. Unset, the host's.",
    )
    admins: Ids = Field(
        default=frozenset(), description="User IDs that are admins everywhere, comma-separated."
    )
    messages_per_minute: NonNegativeInt = Field(
        default=10, description="Answers a minute for one person on a platform; 0 is no limit."
    )
    daily_tokens: NonNegativeInt = Field(
        default=2_000_000,
        description="Tokens a day for the whole bot, upkeep included; 0 is no limit.",
    )
    daily_tokens_per_person: NonNegativeInt | None = Field(
        default=None,
        description="Tokens a day for one person; 0 is no limit. Unset, a fifth of the bot's "
        "cap, from which the terminal and `BACKSCROLL_ADMINS` are exempt.",
    )
    daily_tokens_per_channel: NonNegativeInt = Field(
        default=0, description="Tokens a day for one channel; 0 is no limit."
    )
    allowed_servers: Ids = Field(
        default=frozenset(),
        description="Server or workspace IDs to serve, comma-separated. Unset, all.",
    )
    allowed_channels: Ids = Field(
        default=frozenset(), description="Channel IDs to serve, comma-separated. Unset, all."
    )
    allowed_roles: Ids = Field(
        default=frozenset(), description="Discord role IDs that may use the bot, comma-separated."
    )
    allowed_users: Ids = Field(
        default=frozenset(),
        description="User IDs that may use the bot, comma-separated. With no users and no "
        "roles set, anyone may.",
    )

    discord_api_url: HttpUrl | None = Field(
        default=None, description="Discord's REST API, for a proxy or a test."
    )
    discord_gateway_url: SocketUrl | None = Field(
        default=None, description="Discord's gateway, for a proxy or a test."
    )
    slack_api_url: HttpUrl | None = Field(
        default=None, description="Slack's Web API, for GovSlack, a proxy or a test."
    )
    discord_shard_count: PositiveInt | None = Field(
        default=None, description="Discord shards across all processes."
    )
    discord_shard_ids: Numbers = Field(
        default=frozenset(),
        description="The shards that this process serves, from 0, comma-separated. Unset, all.",
    )

    monitor_port: int | None = Field(
        default=None,
        ge=1,
        le=65_535,
        description="A port for the health and Prometheus endpoints. Unset, they are off.",
    )
    monitor_host: str = Field(
        default="127.0.0.1", description="The address that those endpoints listen on."
    )
    log_format: Annotated[Literal["text", "json"], BeforeValidator(str.lower)] = Field(
        default="text", description="`text` or `json`."
    )
    log_level: Annotated[
        Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)
    ] = Field(default="INFO", description="`DEBUG`, `INFO`, `WARNING` or `ERROR`.")

    @field_validator("database")
    @classmethod
    def _check_database(cls, database: str) -> str:
        # Inside double quotes, the \n of C:\new is a line break.
        if re.search(r"[\x00-\x1f]", database):
            raise ValueError("holds a control character; write the path without double quotes")
        # Path would also collapse the two slashes of a URL.
        return os.path.expanduser(database)  # noqa: PTH111

    @model_validator(mode="after")
    def _check_shards(self) -> Self:
        if any(shard >= (self.discord_shard_count or 0) for shard in self.discord_shard_ids):
            raise ValueError(
                f"{PREFIX}DISCORD_SHARD_COUNT must be set, and above every number in "
                f"{PREFIX}DISCORD_SHARD_IDS"
            )
        return self


def variable_name(field: str) -> str:
    """The environment variable behind a field of `Settings`."""
    return str(Settings.model_fields[field].validation_alias or PREFIX + field.upper())


def load_settings() -> Settings:
    _load_env_file(Path(".env"))
    problems = list(_unknown_names())
    try:
        settings = Settings()
    except ValidationError as error:
        problems += _explain(error)
    if problems:
        raise SettingsError("\n".join(dict.fromkeys(problems)))
    return settings


def _load_env_file(path: Path) -> None:
    """Into the environment, which is where LangChain looks for other providers' keys."""
    values = {}
    for entry in parse_stream(StringIO(_read_env_file(path))):
        # Skipping the line could leave a cap or an allow-list off.
        if entry.error:
            source, line = entry.original
            blank_lines = source.removesuffix(source.lstrip()).count("\n")
            raise SettingsError(
                f"{path}, line {line + blank_lines}: write it as NAME=value, closing any quotes."
            )
        if entry.key:
            values[entry.key] = entry.value
    for name, value in values.items():
        if value and not os.environ.get(name):
            os.environ[name] = value


def _read_env_file(path: Path) -> str:
    not_utf8 = SettingsError(f"{path} is not UTF-8 (it may be UTF-16). Save it as UTF-8.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, IsADirectoryError):  # Some name their virtual environment so.
        return ""
    except UnicodeError:
        raise not_utf8 from None
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from None
    if "\0" in text:
        raise not_utf8
    return text


def _unknown_names() -> Iterator[str]:
    known = {field.upper(): variable_name(field) for field in Settings.model_fields}
    for name, value in os.environ.items():
        bare = name.upper().removeprefix(PREFIX)
        # The test suite's own variables are inherited by the bots that it starts.
        if not value or bare == name.upper() or bare in known or bare.startswith("TEST_"):
            continue
        close = get_close_matches(bare, known, n=1)
        fix = f"Did you mean {known[close[0]]}?" if close else "Remove it."
        yield f"{name} is not a setting. {fix}"


def _explain(error: ValidationError) -> Iterator[str]:
    for problem in error.errors():
        reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if problem["loc"]:
            reason = _PLAINER.get(problem["type"], reason)
            yield f"{variable_name(str(problem['loc'][0]).lower())} {reason}."
        else:
            yield f"{reason}."
