"""The platforms that the settings ask for. A new one is an adapter, and a line in `_BUILDERS`."""

from collections.abc import Callable

from adapters.platform import Platform, PlatformError
from bot.commands import SPECS
from bot.settings import Settings


def _discord(settings: Settings) -> Platform | None:
    if not settings.discord_token:
        return None
    from adapters.discord.platform import DiscordPlatform

    return DiscordPlatform(
        settings.discord_token.get_secret_value(),
        SPECS,
        api_url=settings.discord_api_url,
        gateway_url=settings.discord_gateway_url,
        shard_ids=sorted(settings.discord_shard_ids) or None,
        shard_count=settings.discord_shard_count,
    )


def _slack(settings: Settings) -> Platform | None:
    bot_token, app_token = settings.slack_bot_token, settings.slack_app_token
    if not (bot_token or app_token):
        return None
    if not (bot_token and app_token):
        missing = "SLACK_APP_TOKEN (xapp-…)" if bot_token else "SLACK_BOT_TOKEN (xoxb-…)"
        raise PlatformError(f"Slack needs two tokens. Set {missing} too.")
    from adapters.slack.platform import SlackPlatform

    return SlackPlatform(
        bot_token.get_secret_value(),
        app_token.get_secret_value(),
        SPECS,
        api_url=settings.slack_api_url,
        # Several processes need PostgreSQL, so one on SQLite has the app to itself.
        alone="://" not in settings.database,
    )


_BUILDERS: tuple[Callable[[Settings], Platform | None], ...] = (_discord, _slack)


def configured_platforms(settings: Settings) -> tuple[list[Platform], list[PlatformError]]:
    """Those that have tokens, and why any that has only some cannot be served."""
    platforms, problems = [], []
    for build in _BUILDERS:
        try:
            if platform := build(settings):
                platforms.append(platform)
        except PlatformError as problem:
            problems.append(problem)
    return platforms, problems
