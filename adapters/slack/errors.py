"""Slack's error codes, as lines that name the cause and the fix."""

from collections.abc import Iterable

from adapters.platform import PlatformError

_BAD_TOKEN = frozenset(
    {
        "account_inactive",
        "invalid_auth",
        "not_allowed_token_type",
        "not_authed",
        "token_expired",
        "token_revoked",
    }
)
_OUTAGE = frozenset(
    {
        "fatal_error",
        "internal_error",
        "org_login_required",
        "request_timeout",
        "service_unavailable",
        "team_added_to_org",
        "unreachable",
    }
)
_HIDDEN = frozenset(
    {
        "access_denied",
        "channel_is_limited_access",
        "channel_not_found",
        "method_not_supported_for_channel_type",
        "no_permission",
        "not_in_channel",
        "team_access_not_granted",
        "user_not_found",
        "user_not_visible",
    }
)


class SlackError(PlatformError):
    def __init__(self, method: str, code: str, needed_scope: str | None = None) -> None:
        self.in_doubt = code in _OUTAGE
        """Whether Slack may have acted all the same."""
        may_pass = self.in_doubt or code == "ratelimited"
        super().__init__(_explain(method, code, needed_scope), may_pass=may_pass)
        self.code = code
        self.is_hidden = code in _HIDDEN
        """Whether the person or channel is gone, or not for the bot to see."""


def missing_scopes(scopes: Iterable[str]) -> str:
    return (
        f"The Slack app lacks the scope {', '.join(scopes)}: "
        "add it under OAuth & Permissions, then reinstall the app."
    )


def _explain(method: str, code: str, needed_scope: str | None) -> str:
    if method == "apps.connections.open" and (code in _BAD_TOKEN or code == "missing_scope"):
        return (
            f"Slack refused SLACK_APP_TOKEN ({code}): under Basic Information, generate an "
            "app-level token (xapp-...) with the scope connections:write."
        )
    if code in _BAD_TOKEN:
        return (
            f"Slack refused SLACK_BOT_TOKEN ({code}): "
            "copy the Bot User OAuth Token (xoxb-...) from OAuth & Permissions."
        )
    if code == "missing_scope":
        return missing_scopes([needed_scope or f"for {method}"])
    if code in {"not_in_channel", "channel_not_found"}:
        return f"The bot is not in this channel ({code}): add it with /invite, then try again."
    if code == "ratelimited":
        return f"Slack is rate-limiting {method}: try again in a minute."
    if code in _OUTAGE:
        return f"Slack did not answer {method} ({code}): check the network, or try again later."
    return f"Slack refused {method}: {code}."
