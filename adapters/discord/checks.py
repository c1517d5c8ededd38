"""What the bot needs of its Discord application and servers, and whether it has it."""

from collections.abc import AsyncIterator

import discord

from adapters.discord.errors import NO_MESSAGE_CONTENT, explained
from adapters.platform import Finding, PlatformError

_PERMISSIONS = {
    "view_channel": "View Channel",
    "send_messages": "Send Messages",
    "send_messages_in_threads": "Send Messages in Threads",
    "read_message_history": "Read Message History",
    "attach_files": "Attach Files",
}
_GUILDS_CHECKED = 20
_CHANNELS_NAMED = 5


def invite_url(application: discord.AppInfo) -> str:
    permissions = discord.Permissions(**dict.fromkeys(_PERMISSIONS, True))
    return discord.utils.oauth_url(application.id, permissions=permissions)


def has_message_content(application: discord.AppInfo) -> bool:
    flags = application.flags
    return flags.gateway_message_content or flags.gateway_message_content_limited


async def check_setup(token: str) -> list[Finding]:
    findings = []
    try:
        with explained("check the Discord set-up"):
            intents = discord.Intents(guilds=True)
            async with discord.Client(intents=intents, max_ratelimit_timeout=30) as client:
                await client.login(token)
                async for finding in _findings(client):
                    findings.append(finding)
    except PlatformError as error:
        findings.append(Finding("failure", str(error)))
    return findings


async def _findings(client: discord.Client) -> AsyncIterator[Finding]:
    application, bot = client.application, client.user
    assert application and bot
    yield Finding("ok", f"Discord accepts the token, as {bot.name}.")
    if has_message_content(application):
        yield Finding("ok", "Message Content Intent is on.")
    else:
        yield Finding("warning", f"Listening and catch-up will not work. {NO_MESSAGE_CONTENT}")
    if application.bot_public:
        yield Finding(
            "warning",
            "Anyone can add this bot to their server and spend its tokens. Turn off Public Bot "
            "under Bot in the Discord Developer Portal.",
        )
    if application.interactions_endpoint_url:
        yield Finding(
            "failure",
            "Slash commands go to another server. Clear Interactions Endpoint URL under General "
            "Information in the Discord Developer Portal.",
        )
    guilds = [guild async for guild in client.fetch_guilds(limit=_GUILDS_CHECKED)]
    if not guilds:
        yield Finding("warning", f"The bot is in no server. Add it: {invite_url(application)}")
    for listed in guilds:
        guild = await client.fetch_guild(listed.id)
        for finding in await _permission_findings(guild, await guild.fetch_member(bot.id)):
            yield finding


async def _permission_findings(guild: discord.Guild, bot: discord.Member) -> list[Finding]:
    granted = {
        channel: permissions
        for channel in await guild.fetch_channels()
        if isinstance(channel, discord.TextChannel | discord.ForumChannel)
        and (permissions := channel.permissions_for(bot)).view_channel
    }
    if not granted:
        return [
            Finding("failure", f"The bot sees no channel in {guild.name}. Give it View Channel.")
        ]
    findings = []
    for permission, label in _PERMISSIONS.items():
        lacking = [
            f"#{channel}" for channel, has in granted.items() if not getattr(has, permission)
        ]
        if lacking:
            more = len(lacking) - _CHANNELS_NAMED
            where = ", ".join(lacking[:_CHANNELS_NAMED]) + (f" and {more} more" if more > 0 else "")
            fix = f"In {guild.name}, give the bot's role {label} in {where}."
            findings.append(Finding("warning", fix))
    return findings or [Finding("ok", f"The bot can answer wherever it can see in {guild.name}.")]
