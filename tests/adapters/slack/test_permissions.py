"""Which channels an answer on Slack may draw on."""

import asyncio
import random
from contextlib import AsyncExitStack

import pytest

from adapters.platform import Audience, PlatformError
from adapters.posts import Author, Place
from adapters.slack import pacing, recent, snapshots, sources
from adapters.slack.api import SlackApi
from tests.adapters.recording import running
from tests.adapters.slack.scene import eventually, platform_for, readable, requests_of
from tests.fakes.slack import FakeSlack

OTHER_TEAM = "T0OTHER"


class Workspace:
    """A random workspace, with its own idea of the rule, reader by reader."""

    def __init__(self, slack, rng):
        self.slack, self.rng = slack, rng
        self.staff = [slack.user(f"staff{number}") for number in range(rng.randint(2, 6))]
        has_guest = rng.random() < 0.6
        self.people = [*self.staff, slack.user("guest", guest=has_guest)]
        self.partner = slack.user("partner", team=OTHER_TEAM)
        self.app = slack.user("app", is_bot=True)
        # A public channel is also read by whoever joins the workspace, and is in no channel yet.
        self.newcomer = slack.user("newcomer")
        self.guests = {self.people[-1].id} if has_guest else set()
        self.channels, self.once_left = [], set()
        for number in range(10):
            kind = rng.choice(["channel"] * 3 + ["group"] * 4 + ["mpim"])
            members = self.some_people() + [self.app] * (rng.random() < 0.3)
            self.channels.append(slack.channel(f"c{number}", kind=kind, members=members))
        for _ in range(5):
            self.change()

    def some_people(self):
        among = self.people if self.rng.random() < 0.25 else self.staff
        return self.rng.sample(among, self.rng.randint(1, len(among)))

    def change(self):
        """Returns whether it was an account that changed."""
        slack, rng = self.slack, self.rng
        channel, person = rng.choice(self.channels), rng.choice(self.people)
        match kind := rng.randrange(10):
            case 0:
                slack.set_members(channel, self.some_people())
            case 1:
                slack.make_public(channel)
            case 2:
                slack.add_member(channel, person)
            case 3:
                slack.remove_member(channel, person)
            case 4:
                self.guests ^= {person.id}
                slack.change_account(person, is_restricted=person.id in self.guests)
            case 5:
                slack.change_account(person, deleted=rng.random() < 0.5)
            case 6 | 7:
                channel.shared = rng.choice([False, False, True, "pending", "grid"])
                change = slack.add_member if channel.shared is True else slack.remove_member
                change(channel, self.partner)
            case 8:
                slack.set_bot_member(channel, not channel.member)
                self.once_left.add(channel.name)
            case 9:
                channel.archived = not channel.archived
        return kind in (4, 5)

    def allowed(self, home, asker, private):
        can_read = self.slack.can_read
        # Slack tells the bot nothing of a private channel that it is not in.
        sources = [
            each
            for each in self.channels
            if each.kind == "channel" or (each.kind == "group" and each.member)
        ]
        if private:
            return {each.name for each in sources if can_read(asker, each)}
        everyone = [*self.people, self.partner, self.newcomer]
        readers = [person for person in everyone if can_read(person, home)]
        outside = home.shared in (True, "pending") or (home.shared and home.kind == "channel")
        if outside or any(person.id in self.guests for person in readers):
            return {each.name for each in sources if each is home}
        return {each.name for each in sources if all(can_read(one, each) for one in readers)}


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("mode", ["alone", "first manifest", "two processes", "events withheld"])
async def test_the_scope_is_exactly_what_every_reader_can_read(mode, seed, monkeypatch, pass_time):
    rng = random.Random(f"{mode} {seed}")
    # Half of the workspaces are busy, so that the requests that spare the rate limits are tried.
    monkeypatch.setattr(pacing, "_WINDOW", 0.001)
    monkeypatch.setattr(sources.Sources, "is_busy", seed % 2 == 1)
    monkeypatch.setattr(snapshots, "_MOST_ONE_BY_ONE", rng.choice([2, 20]))
    async with FakeSlack(rate_limits=False) as slack, AsyncExitStack() as stack:
        slack.api.page_size = rng.choice([3, 999])
        slack.sockets.withheld = mode == "events withheld"
        if mode == "first manifest":
            slack.install_from_first_manifest()
        alone = mode in ("alone", "first manifest")
        processes = [platform_for(slack, alone=alone) for _ in range(1 if alone else 2)]
        for process in processes:
            await stack.enter_async_context(running(process))
        workspace, missed_an_account = Workspace(slack, rng), False
        for _ in range(60):
            missed_an_account |= workspace.change() and not alone
            await slack.sockets.settled()
            asker, private = rng.choice([*workspace.people, workspace.partner]), rng.random() < 0.4
            homes = [c for c in workspace.channels if c.member and slack.can_read(asker, c)]
            home = rng.choice([*homes, slack.dm(asker)])
            private |= home.kind == "im"
            process, channels = rng.choice(processes), [*workspace.channels, slack.dm(asker)]
            # The two stated windows: a reader's account whose event went elsewhere, and a source
            # that comes back into the bot's sight, which is only ever left out.
            if missed_an_account and not private:
                pass_time(recent.LIFETIME)
                missed_an_account = False

            found = await readable(process, home, asker, channels, private=private)

            allowed = workspace.allowed(home, asker, private)
            assert found <= allowed
            if found != allowed:
                assert allowed - found <= workspace.once_left
                pass_time(recent.LIFETIME)
                assert await readable(process, home, asker, channels, private=private) == allowed


async def test_a_private_source_needs_every_member_of_the_asking_channel(scene):
    slack, ada, bo = scene.slack, scene.ada, scene.slack.user("Bo")
    leads, board = slack.private_channel("leads", [ada, bo]), slack.private_channel("board", [ada])
    channels = [scene.general, leads, board]

    assert await readable(scene.platform, board, ada, channels) == {"general", "leads", "board"}
    assert await readable(scene.platform, leads, ada, channels) == {"general", "leads"}
    assert await readable(scene.platform, scene.general, ada, channels) == {"general"}


async def test_a_guest_draws_on_their_own_channels_and_only_in_private(scene):
    slack, guest = scene.slack, scene.slack.user("Guest", guest=True)
    one, two = (slack.channel(name, members=[scene.ada, guest]) for name in ("one", "two"))
    channels = [scene.general, one, two]

    assert await readable(scene.platform, one, scene.ada, channels) == {"one"}
    assert await readable(scene.platform, one, guest, channels, private=True) == {"one", "two"}


@pytest.mark.parametrize(
    ("account", "full"),
    [
        ({"is_stranger": True}, False),
        ({"is_ultra_restricted": True}, False),
        ({"deleted": True}, False),
        ({"team_id": None}, False),
        ({"enterprise_user": {"teams": [OTHER_TEAM]}}, False),
        ({"team_id": "E0ORG", "enterprise_user": {"teams": [OTHER_TEAM, "T0TEAM"]}}, True),
    ],
)
async def test_only_a_full_member_reads_a_public_channel_unjoined(scene, account, full):
    bo = scene.slack.user("Bo", **account)
    news = scene.slack.channel("news", members=[scene.ada])
    assert bool(await readable(scene.platform, scene.slack.dm(bo), bo, [news])) == full


async def test_a_member_whom_slack_does_not_list_keeps_the_answer_to_its_channel(scene):
    members = [scene.ada, scene.slack.user("Bo", team=OTHER_TEAM)]
    home = scene.slack.channel("home", kind="group", shared="grid", members=members)
    assert await readable(scene.platform, home, scene.ada, [home, scene.general]) == {"home"}


async def test_another_workspace_is_neither_source_nor_audience(scene):
    ada, general = Author(scene.ada.id, "Ada"), scene.general.conversation
    foreign = f"slack:{OTHER_TEAM}:{scene.general.id}"
    for home, source in [(general, foreign), (foreign, general), (general, "discord:1:2")]:
        assert await scene.platform.readable(Audience(Place(home), ada, True), [source]) == set()


async def test_a_question_never_shares_a_request_that_began_before_it(scene, monkeypatch):
    slack, news = scene.slack, scene.slack.channel("news")
    call, answered, release = SlackApi.call, asyncio.Event(), asyncio.Event()

    async def slow_to_arrive(self, method, **arguments):
        response = await call(self, method, **arguments)
        if method == "users.conversations":
            answered.set()
            await release.wait()
        return response

    monkeypatch.setattr(SlackApi, "call", slow_to_arrive)
    early = asyncio.create_task(readable(scene.platform, scene.general, scene.ada, [news]))
    await answered.wait()
    slack.set_members(news, [])
    late = asyncio.create_task(readable(scene.platform, scene.general, scene.ada, [news]))
    await eventually(lambda: len(slack.calls("conversations.members")) == 2)
    release.set()

    assert (await early, await late) == ({"news"}, set())


async def test_a_thousand_channels_come_in_short_pages(scene):
    scene.slack.api.page_size = 200
    channels = [scene.slack.channel(f"c{n}", member=n % 10 > 0) for n in range(1000)]
    scene.slack.set_members(channels.pop(), [])
    found = await readable(scene.platform, scene.general, scene.ada, channels)
    assert found == {channel.name for channel in channels}


@pytest.mark.parametrize("warm", [False, True])
async def test_a_burst_of_questions_stays_inside_the_rate_limits(scene, monkeypatch, warm):
    monkeypatch.setattr(snapshots, "_LONGEST_SPACING", 0.2)
    slack = scene.slack
    people = [slack.user(f"person{number}") for number in range(150)]
    rooms = [slack.channel(f"c{n}", members=people[n::30]) for n in range(30)]
    channels = [*rooms, *(slack.private_channel(name, people[:1]) for name in "ab")]
    if warm:
        await readable(scene.platform, rooms[0], people[0], channels)
    homes = [rooms[n % 30] if n % 2 else slack.dm(person) for n, person in enumerate(people)]
    pairs = zip(homes, people, strict=True)

    checks = (readable(scene.platform, home, person, channels) for home, person in pairs)
    results, _ = await requests_of(slack, *checks)

    assert [len(found) for found in results] == [32] + [30] * 149
    assert slack.violations == []


def test_a_steady_rate_inside_the_limit_never_waits(monkeypatch):
    now = 0.0
    monkeypatch.setattr(pacing, "monotonic", lambda: now)
    tier = pacing.Tier(50)
    for _ in range(300):
        now += 60 / 45
        assert tier.spacing(1, 4.0) == 0
        tier.count()


def test_spaced_requests_last_the_minute(monkeypatch):
    now, times = 0.0, []
    monkeypatch.setattr(pacing, "monotonic", lambda: now)
    tier = pacing.Tier(50)
    for _ in range(300):
        now += tier.spacing(1, 4.0) + 0.01
        tier.count()
        times.append(now)
    assert min(later - first for first, later in zip(times, times[50:], strict=False)) > 60


@pytest.mark.parametrize("method", ["users.conversations", "conversations.members", "users.info"])
@pytest.mark.parametrize("fault", [503, "missing_scope", "silence"])
async def test_an_outage_is_an_error_and_then_passes(scene, monkeypatch, method, fault):
    slack, news = scene.slack, scene.slack.channel("news")
    slack.user("Bo")
    slack.api.gates["users.list"] = asyncio.Event()
    with monkeypatch.context() as patch:
        if fault == "silence":
            patch.setattr(snapshots, "TIMEOUT", 0.3)
            slack.api.gates[method] = asyncio.Event()
        else:
            slack.fail(method, fault, times=6)
        with pytest.raises(PlatformError):
            await readable(scene.platform, scene.general, scene.ada, [news])
    slack.api.faults.clear()
    if gate := slack.api.gates.pop(method, None):
        gate.set()
    assert await readable(scene.platform, scene.general, scene.ada, [news]) == {"news"}


async def test_history_is_for_whoever_can_read_the_channel(scene):
    slack, bo = scene.slack, scene.slack.user("Bo")
    secret = slack.private_channel("secret", [scene.ada])
    question = await scene.ask(channel=secret)
    may_read = scene.platform.may_read_history

    assert await requests_of(slack, may_read(question.place, question.author)) == ([True], {})
    assert not await may_read(question.place, Author(bo.id, "Bo"))
    slack.add_member(secret, bo)
    assert await may_read(question.place, Author(bo.id, "Bo"))
    assert await may_read(Place(slack.channel("x", members=[]).conversation), Author(bo.id, "Bo"))
