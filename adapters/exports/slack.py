"""Slack's export, and slackdump's copy of its layout: a folder a conversation, a file a day."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from adapters.exports.files import ExportFile
from adapters.exports.parsing import Advance, array_items
from adapters.exports.records import (
    EMPTY,
    MALFORMED,
    NOTICE,
    WRONG_SHAPE,
    ExportedMessage,
    ExportError,
    Skipped,
)
from adapters.posts import Place, Visibility
from adapters.slack.channels import Channel
from adapters.slack.markup import Names, Payload
from adapters.slack.people import Profile
from adapters.slack.reading import read_message

_CONVERSATION_LISTS: dict[str, Visibility] = {
    "channels.json": "public",
    "groups.json": "private",
    "dms.json": "direct",
    "mpims.json": "direct",
}
_USER_LISTS = ("users.json", "org_users.json")
_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")

Folders = Mapping[str, Sequence[ExportFile]]


@dataclass(frozen=True, slots=True)
class SlackConversation:
    place: Place
    days: Sequence[ExportFile]
    names: Names

    @property
    def size(self) -> int:
        return sum(day.size for day in self.days)

    def check(self) -> None:
        for day in self.days:
            for _ in array_items(day):
                pass

    def read(self, advance: Advance) -> Iterator[ExportedMessage | Skipped]:
        for day in self.days:
            yield from map(self._exported, array_items(day, advance))

    def _exported(self, message: Payload) -> ExportedMessage | Skipped:
        try:
            post = read_message(message, self.place, self.names)
        except (*WRONG_SHAPE, OSError):
            return MALFORMED
        if post is None:
            return NOTICE
        if not isinstance(post.id, str):
            return MALFORMED
        return ExportedMessage(post) if post.has_content else EMPTY


def workspace_folders(files: Iterable[ExportFile]) -> list[str]:
    """One for a workspace's export. On Grid, one for the organisation and one a workspace."""
    return sorted({file.folder for file in files if file.name in _CONVERSATION_LISTS})


def conversations(
    files: Sequence[ExportFile], fallback_team: str | None
) -> Iterator[SlackConversation | Skipped]:
    lists: dict[str, list[ExportFile]] = defaultdict(list)
    days: dict[str, dict[str, list[ExportFile]]] = defaultdict(lambda: defaultdict(list))
    for file in files:
        if _DAY.fullmatch(file.name):
            workspace, _, conversation = file.folder.rpartition("/")
            days[workspace][conversation].append(file)
        elif file.name in _CONVERSATION_LISTS or file.name in _USER_LISTS:
            lists[file.folder].append(file)
    for workspace in workspace_folders(files):
        try:
            yield from _workspace(workspace, lists, days[workspace], fallback_team)
        except WRONG_SHAPE as error:
            raise ExportError(
                f"{workspace or '.'} has a list of channels or users that is not as Slack writes "
                "it. Import the export as it was downloaded."
            ) from error


def _workspace(
    root: str, lists: Folders, days: Folders, fallback_team: str | None
) -> Iterator[SlackConversation | Skipped]:
    entries = [
        (entry, _CONVERSATION_LISTS[file.name])
        for file in lists[root]
        if file.name in _CONVERSATION_LISTS
        for entry in array_items(file)
    ]
    channels = {entry["id"]: Channel.of(entry, visibility) for entry, visibility in entries}
    # A Grid workspace sits in `teams/NAME`, and shares the organisation's list of users.
    organisation = root.rpartition("/")[0].removesuffix("teams").removesuffix("/")
    inherited = [file for file in lists.get(organisation, ()) if file.name == "org_users.json"]
    user_lists = [file for file in (*inherited, *lists[root]) if file.name in _USER_LISTS]
    users = {user["id"]: Profile.of(user) for file in user_lists for user in array_items(file)}
    names = Names(users, channels)
    by_folder: dict[str, dict[str, Payload]] = defaultdict(dict)
    for channel, _ in entries:
        for folder in (channel["id"], channel.get("name") or ""):
            by_folder[unicodedata.normalize("NFC", folder)][channel["id"]] = channel

    team = _team_of_members(user_lists) or _team_of_messages(days)
    for folder, files in days.items():
        candidates = list(by_folder[folder].values())
        if len(candidates) != 1:
            count = "more than one entry" if candidates else "no entry"
            yield Skipped(f"has {count} in the export's lists of channels.", files[0].folder)
        elif channel_team := (
            team or _workspace_id(candidates[0].get("context_team_id")) or fallback_team
        ):
            place = channels[candidates[0]["id"]].place(f"slack:{channel_team}")
            yield SlackConversation(place, files, names)
        else:
            yield Skipped(
                "does not say which workspace it belongs to. Pass --slack-team with the ID, "
                "starting with T, that Slack's address shows in a browser.",
                files[0].folder,
            )


def _team_of_members(user_lists: Iterable[ExportFile]) -> str | None:
    """A workspace's own list is mostly its members, but may name guests from other teams."""
    members: Counter[str] = Counter()
    for file in user_lists:
        if file.name == "org_users.json":
            continue
        for user in array_items(file):
            team = _workspace_id(user.get("team_id"))
            if team and user.get("is_primary_owner"):
                return team
            if team and not user.get("is_stranger"):
                members[team] += 1
    return next((team for team, count in members.items() if count * 2 > members.total()), None)


def _team_of_messages(days: Folders) -> str | None:
    """A message names its author's team, which is evidence only while all of them agree."""
    teams = set()
    for files in days.values():
        for message in (message for file in files for message in array_items(file)):
            if isinstance(message, dict) and (team := _workspace_id(message.get("team"))):
                teams.add(team)
            if len(teams) > 1:
                return None
    return next(iter(teams), None)


def _workspace_id(team: str | None) -> str | None:
    """On Grid the same fields may hold the organisation's ID, which starts with E."""
    return team if team and team.startswith("T") else None
