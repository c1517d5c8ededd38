"""Every setting, with its default and its description."""

import os
import re
from typing import Annotated, Literal, Self

from platformdirs import user_data_path
from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from bot.settings.values import HttpUrl, Ids, Names, Numbers, SocketUrl, Token, ZoneName

PREFIX = "BACKSCROLL_"
DEFAULT_MODEL = "gpt-6-luna"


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
    timezone: ZoneName | None = Field(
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
        # `Path.expanduser` would also collapse the two slashes of a URL.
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
