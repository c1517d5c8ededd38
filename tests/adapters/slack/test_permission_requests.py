"""What a check of permissions asks of Slack, and what it may remember."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from adapters.platform import PlatformError
from adapters.slack import accounts, recent, snapshots
from adapters.slack.api import SlackApi
from tests.adapters.recording import running
from tests.adapters.slack.scene import eventually, platform_for, readable, requests_of

LIST, MEMBERS, ACCOUNT = "users.conversations", "conversations.members", "users.info"
BOTH, ALONE = {"home", "news"}, {"home"}


class Office:
    """Ada and Bo are in `home`. A guest is in the workspace, but in no channel."""

    def __init__(self, slack, *, guest=True):
        self.slack = slack
        self.ada, self.bo = slack.user("Ada"), slack.user("Bo")
        self.guest = slack.user("Guest", guest=guest)
        self.home = slack.channel("home", members=[self.ada, self.bo])
        self.news = slack.channel("news", members=[self.bo])
        self.channels = [self.home, self.news]

    @asynccontextmanager
    async def open(self, *, alone=True):
        self.platform = platform_for(self.slack, alone=alone)
        async with running(self.platform) as self.listener:
            await self.ask()
            await self.platform._workspace.permissions.accounts._list()
            yield self

    async def ask(self, home=None, **options):
        await self.slack.sockets.settled()
        return await readable(self.platform, home or self.home, self.ada, self.channels, **options)

    async def requests(self, home=None, **options):
        await self.slack.sockets.settled()
        return (await requests_of(self.slack, self.ask(home, **options)))[1]


@pytest.fixture
async def office(slack):
    async with Office(slack).open() as opened:
        yield opened


async def test_the_usual_check_is_one_request(office):
    assert await office.requests() == {LIST: 1}
    assert await office.requests(private=True) == {LIST: 1}


async def test_a_channels_first_question_also_asks_for_its_members(office, pass_time):
    assert await office.requests(office.news) == {LIST: 1, MEMBERS: 1}
    assert await office.requests(office.news) == {LIST: 1}
    pass_time(recent.LIFETIME)
    assert await office.requests() == {LIST: 1, MEMBERS: 1, ACCOUNT: 2}


@pytest.mark.parametrize("unheard", ["team_join", "member_joined_channel"])
async def test_until_a_guest_comes_a_public_channels_members_are_not_needed(slack, unheard):
    async with Office(slack, guest=False).open() as office:
        assert await office.requests(office.news) == {LIST: 1}
        slack.sockets.unsubscribed.add(unheard)
        slack.add_member(office.home, slack.join_workspace("Visitor", guest=True))
        assert await office.ask() == ALONE


async def test_a_private_source_is_checked_in_the_same_round_trip(office):
    slack = office.slack
    office.channels.append(slack.private_channel("leads", [office.ada]))
    await office.ask()
    before, gate = len(slack.requests), asyncio.Event()
    slack.api.gates |= {LIST: gate, MEMBERS: gate}

    check = asyncio.create_task(office.ask(private=True))
    await eventually(lambda: len(slack.requests) == before + 2)
    gate.set()

    assert await check == {*BOTH, "leads"}
    assert len(slack.requests) == before + 2


async def test_past_one_page_only_the_public_channels_are_listed(slack):
    office = Office(slack)
    slack.api.page_size = 4
    office.channels += [slack.private_channel(f"p{n}", [office.ada]) for n in range(3)]
    async with office.open():
        assert await office.requests() == {LIST: 1}
        slack.sockets.withheld = True
        slack.set_members(office.news, [office.bo])
        assert await office.ask() == ALONE


async def test_sources_that_the_bot_has_left_add_no_request(office, pass_time):
    slack = office.slack
    gone = slack.channel("gone", kind="group", member=False)
    office.channels += [gone, slack.channel("left", member=False)]
    assert await office.ask() == {*BOTH, "left"}
    assert (await office.requests()).total() == 1

    slack.make_public(gone)
    pass_time(recent.LIFETIME)
    assert await office.ask() == {*BOTH, "left", "gone"}


async def test_a_change_to_a_source_needs_no_event(office):
    slack = office.slack
    slack.sockets.withheld = True
    slack.set_members(office.news, [office.ada])
    assert (await office.ask(), await office.ask(private=True)) == (ALONE, BOTH)
    slack.remove_member(office.news, office.ada)
    assert await office.ask(private=True) == ALONE
    slack.make_public(office.news)
    assert await office.ask() == BOTH
    office.home.shared = "pending"
    assert await office.ask() == ALONE


async def test_events_change_the_audience_at_once(office):
    slack = office.slack
    slack.add_member(office.home, office.guest)
    assert await office.ask() == ALONE
    slack.remove_member(office.home, office.guest)
    assert await office.ask() == BOTH
    slack.change_account(office.bo, is_restricted=True)
    assert await office.ask() == ALONE


async def test_a_guest_who_is_restored_counts_in_their_channels_again(office):
    slack = office.slack
    slack.add_member(office.home, office.guest)
    slack.change_account(office.guest, deleted=True)
    assert await office.ask() == BOTH
    slack.change_account(office.guest, deleted=False)
    assert await office.ask() == ALONE


async def test_a_late_event_does_not_undo_a_newer_one(office):
    slack = office.slack
    late = {"type": "user_change", "user": slack.api.profile(office.bo)}
    slack.change_account(office.bo, is_restricted=True)
    assert await office.ask() == ALONE
    await slack.sockets.event(late)
    assert await office.ask() == ALONE


async def test_a_change_of_status_costs_nothing(office):
    office.slack.change_account(office.bo, tz="Asia/Tokyo")
    assert await office.requests() == {LIST: 1}


async def test_members_that_were_on_their_way_when_a_guest_joined_are_not_kept(office, monkeypatch):
    call = SlackApi.call

    async def overtaken(self, method, **arguments):
        response = await call(self, method, **arguments)
        if method == MEMBERS:
            office.slack.add_member(office.news, office.guest)
            await office.slack.sockets.settled()
        return response

    monkeypatch.setattr(SlackApi, "call", overtaken)
    assert await office.ask(office.news) == BOTH
    assert await office.ask(office.news) == {"news"}


async def test_a_broken_connection_forgets_the_audience(office):
    slack = office.slack
    slack.sockets.withheld = True
    slack.change_account(office.bo, is_restricted=True)
    await slack.disconnect(warn=False)
    await office.listener.next("connected")
    assert await office.ask() == ALONE


@pytest.mark.parametrize("doubt", ["other processes", "second connection", "first manifest"])
async def test_in_doubt_the_members_and_the_asker_are_asked_for_afresh(slack, doubt):
    office = Office(slack)
    if doubt == "first manifest":
        slack.install_from_first_manifest()
    if doubt == "second connection":
        slack.sockets.connections.append(None)
    async with office.open(alone=doubt != "other processes"):
        if doubt == "second connection":
            slack.sockets.connections.remove(None)
        assert await office.requests() == {LIST: 1, MEMBERS: 1}
        assert await office.requests(private=True) == {LIST: 1, ACCOUNT: 1}
        slack.sockets.withheld = True
        slack.add_member(office.home, slack.join_workspace("Visitor", guest=True))
        assert await office.ask() == ALONE
        slack.change_account(office.ada, is_restricted=True)
        assert await office.ask(private=True) == {"home"}


async def test_an_unheard_change_of_account_is_found_in_the_background(slack, monkeypatch):
    monkeypatch.setattr(accounts, "_REFRESH", 0.1)
    async with Office(slack).open(alone=False) as office:
        slack.sockets.withheld = True
        slack.change_account(office.bo, is_restricted=True)
        lists = len(slack.calls("users.list"))
        await eventually(lambda: len(slack.calls("users.list")) >= lists + 2)
        assert await office.ask() == ALONE


async def test_a_slow_list_of_people_outlasts_the_question_that_began_it(scene, monkeypatch):
    slack, news = scene.slack, scene.slack.channel("news")
    for number in range(30):
        slack.user(f"person{number}")
    slack.api.gates["users.list"] = gate = asyncio.Event()
    with monkeypatch.context() as patch, pytest.raises(PlatformError):
        patch.setattr(snapshots, "TIMEOUT", 0.3)
        await readable(scene.platform, scene.general, scene.ada, [news])
    gate.set()
    assert await readable(scene.platform, scene.general, scene.ada, [news]) == {"news"}
    assert len(slack.calls("users.list")) == 1


async def test_a_workspace_that_shares_nothing_is_never_listed(scene):
    question = await scene.ask()
    assert await scene.platform.may_read_history(question.place, question.author)
    assert await readable(scene.platform, scene.general, scene.ada, []) == set()
    assert scene.slack.calls("users.list") == []
