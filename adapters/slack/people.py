"""A person or an app, as the Web API or an export describes their account."""

from dataclasses import dataclass
from typing import Self

from adapters.slack.markup import Payload

SLACKBOT = "USLACKBOT"
SYSTEM_USER = "USLACK"


@dataclass(frozen=True, slots=True)
class Profile:
    id: str
    name: str
    team: str | None = None
    time_zone: str | None = None
    is_app: bool = False
    is_deactivated: bool = False
    is_guest: bool = False
    is_admin: bool = False
    """Of their own workspace, which may be another organisation's."""
    workspaces: tuple[str, ...] = ()

    @classmethod
    def of(cls, user: Payload) -> Self:
        profile = user.get("profile") or {}
        name = profile.get("display_name") or profile.get("real_name") or user.get("real_name")
        # On Grid, `team_id` names only one of a person's workspaces, or the organisation.
        teams = (user.get("enterprise_user") or {}).get("teams") or [user.get("team_id")]
        return cls(
            user["id"],
            str(name or user.get("name") or user["id"]),
            user.get("team_id"),
            user.get("tz"),
            is_app=bool(user.get("is_bot")) or user["id"] in (SLACKBOT, SYSTEM_USER),
            is_deactivated=bool(user.get("deleted")),
            is_guest=bool(user.get("is_restricted") or user.get("is_ultra_restricted")),
            is_admin=bool(user.get("is_admin") or user.get("is_owner")),
            workspaces=() if user.get("is_stranger") else tuple(filter(None, teams)),
        )

    def is_full_member(self, team: str) -> bool:
        """Whether they may read all of that workspace's public channels."""
        return team in self.workspaces and not (self.is_guest or self.is_deactivated)
