import asyncio
import os
from random import Random

import pytest

from memory.context import Context
from memory.erasure import policy
from memory.erasure.forgetting import Forgetting
from memory.summaries import reading
from storage import conversations
from storage.database.connect import opened
from storage.derived import segments, summaries
from storage.derived.segments import Stretch
from storage.messages import sources
from storage.messages.appending import NewMessage
from storage.messages.erasing import Selection
from tests.memory.erasure.conftest import Channel

BOOKKEEPING = ("reply_sources", "unstored_sources", "erasure_parts", "erasure_queue")


@pytest.mark.parametrize("how", ["delete", "opt out", "close"])
async def test_it_follows_replies_into_other_channels(here, there, how):
    secret = await here.say("the safe opens with 4821")
    repeat = await there.answer("It is 4821.", [secret])
    await there.answer("Still 48-21.", [repeat])
    await there.answer("Paris.", [secret, repeat])
    going = await here.forgetting.preview(await here.conversation(), Selection(author_id="ada"))
    assert going[:3] == (1, 2, 2)
    assert await there.report()

    match how:
        case "delete":
            assert (await here.delete(secret))[:2] == (1, 2)
        case "opt out":
            assert (await here.forgetting.opt_out(here.address, "ada"))[:2] == (1, 2)
        case "close":
            await here.forgetting.erase_channel(here.address.id)
    assert await there.stored("bot") == ["Paris."]
    assert not await there.report()


async def test_a_report_goes_with_a_message_of_another_channel_that_was_only_shown(here, there):
    shown, unshown = await here.say("lunch is at noon"), await here.say("tea is at five")
    await there.answer("Paris.", [shown])
    await here.delete(unshown)
    assert await there.report()
    await here.delete(shown)
    assert (await there.report(), await there.stored("bot")) == (None, ["Paris."])


async def test_a_reply_in_flight_is_checked_against_every_channel_in_its_prompt(here, there):
    secret, other = await here.say("the safe opens with 4821"), await here.say("hello")
    first, second = [await there.new_reply("It is 4821.", [secret]) for _ in range(2)]
    await here.delete(other)
    assert await there.store(first)
    await here.delete(secret)
    assert not await there.store(second)


async def test_a_message_that_gains_text_loses_nothing_and_is_still_followed(here):
    photo = await here.say("the code is 4821", attached="[image: door.png]")
    await here.answer("Noted: 4821.", [photo])
    in_flight = await here.new_reply("It is 4821.", [photo])
    await here.forgetting.attach(here.address.id, photo.id, lambda old: f"{old}\nA red door")
    with_preview = f"{photo.attached}\n[link preview: example.com]\nDoors"
    await here.forgetting.edit(
        await here.conversation(), NewMessage.of(photo)._replace(attached=with_preview)
    )
    assert await here.report()
    assert await here.store(in_flight)
    assert await here.stored("bot") == ["Noted: 4821.", "It is 4821."]
    assert "A red door" in (await here.message(photo.id)).attached

    await here.delete(photo)
    assert await here.stored("bot") == []


async def test_a_reply_in_flight_notices_an_edit_that_follows_a_gain(here):
    photo = await here.say("the code is 4821", attached="[image: door.png]")
    in_flight = await here.new_reply("It is 4821.", [photo])
    await here.forgetting.attach(here.address.id, photo.id, lambda old: f"{old}\nA red door")
    await here.forgetting.edit(await here.conversation(), NewMessage.of(photo)._replace(text="no"))
    assert not await here.store(in_flight)


@pytest.mark.parametrize(
    ("header", "kept"), [("[link preview: example.com]", ["Gate 4821."]), ("[file: a.txt]", [])]
)
async def test_losing_attached_text_takes_what_came_of_it(here, header, kept):
    said = await here.say("meet at gate 4821", attached=f"{header}\nTickets cost 7730")
    await here.answer("Gate 4821.", [said])
    await here.answer("They cost 7,730.", [said])
    await here.forgetting.edit(await here.conversation(), NewMessage.of(said)._replace(attached=""))
    assert await here.stored("bot") == kept
    await here.delete(said)
    assert await here.stored("bot") == []


async def keep_30_days(channel):
    key = (await channel.conversation()).key
    conversation = await channel.database.write(conversations.configure, key, "retention_days", 30)
    return await channel.forgetting.expire(conversation)


async def test_what_has_expired_can_still_be_taken_back(here):
    secret = await here.say("the safe opens with 4821", days_ago=50)
    old = await here.answer("It is 4821.", [secret], days_ago=40)
    await here.answer("Still 4821.", [old])
    assert (await keep_30_days(here))[:2] == (2, 1)
    assert await here.stored() == ["and?", "Still 4821."]

    await here.forgetting.opt_out(here.address, "ada")
    assert await here.stored() == ["and?"]
    for table in BOOKKEEPING:
        assert not await here.rows(table)


async def test_retention_takes_a_newer_reply_that_was_made_only_from_what_is_old(here):
    question = await here.say("how far is the moon?", days_ago=31)
    await here.say("Very far.", by="bot", kind="bot", reply_to=question.id, days_ago=29)
    cutoff = Selection(before=question.time + 1)
    assert (await here.forgetting.preview(await here.conversation(), cutoff))[:2] == (1, 1)
    await keep_30_days(here)
    assert await here.stored() == []


async def test_a_reply_in_flight_outlasts_the_expiry_of_what_it_was_only_shown(here):
    in_flight = await here.new_reply("Paris.", [await here.say("lunch is at noon", days_ago=40)])
    await keep_30_days(here)
    assert await here.store(in_flight)
    assert not await here.report()


async def test_imported_replies_get_sources_however_far_back(here):
    secret = here.new("my salary is 85000")
    chat = [here.new(f"remark number {number % 90}") for number in range(700)]
    question = here.new("how far is the moon?", by="bo")
    answer = here.new("Very far.", by="bot", kind="bot", reply_to=question.id)
    repeat = here.new("Ada earns $85,000.", by="bot", kind="bot")
    await here.add([secret, *chat, question, answer, repeat])
    await here.delete(secret)
    assert await here.stored("bot") == ["Very far."]
    await here.delete(question)
    assert await here.stored("bot") == []


async def test_a_reply_inherits_the_sources_that_gave_a_summary_its_words(here):
    said = [await here.say(text) for text in ("I have lupus", "tea at five", "I keep bees", "hi")]
    conversation = await here.conversation()

    def summarize(sql):
        layer = summaries.layer_of(conversation)
        segments.mark_checked(sql, layer, conversation.last_seq)
        ends = ((said[0].time, 0), said[1].position, said[3].position)
        for at, text in enumerate(("Ada has lupus, and tea at five.", "Ada keeps bees.")):
            summaries.add_leaf(
                sql, layer, Stretch(*ends[at : at + 2]), reading.to_content(text, {})
            )
        whole = reading.to_content("Ada has lupus and keeps bees.", {})
        summaries.add_over(sql, layer, 1, summaries.roots(sql, layer, 9), whole)
        return reading.whole_summary(sql, conversation, 400)

    context = Context(summary=await here.database.write(summarize))
    await here.answer("She has lupus.", context=context)
    await here.delete(*said[1:])
    assert await here.stored("bot") == ["She has lupus."]
    await here.delete(said[0])
    assert await here.stored("bot") == []


async def test_a_large_erasure_hides_its_channel_and_is_finished_after_a_crash(here, there):
    await here.add([here.new(f"remark {n}", by=("ada", "bo")[n % 2]) for n in range(1_000)])
    await there.answer("It was 998.", [await here.message("999")])
    key = (await here.conversation()).key
    progress = await here.database.write(policy.erase, key, Selection(author_id="ada"))
    assert progress.state == "more"
    assert (await here.conversation()).erasing
    await here.add([here.new("said afterwards")._replace(time=2**60)])

    await asyncio.gather(
        Forgetting(here.database).finish_pending(),
        Forgetting(here.database).wait_for(await here.conversation()),
    )
    assert not (await here.conversation()).erasing
    assert await here.stored() == [*(f"remark {n}" for n in range(1, 1_000, 2)), "said afterwards"]
    assert await there.stored("bot") == []


async def test_an_erasure_is_synced_before_its_receipt(tmp_path, numbers, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(file.name))
    async with opened(str(tmp_path / "bot.db")) as database:
        channel = Channel(database, "here", numbers)
        await channel.delete(await channel.say("hello"))
    assert synced == [str(tmp_path / "bot.db-wal")]


@pytest.mark.parametrize("seed", range(3))
async def test_exactly_what_came_of_a_selection_goes_as_previewed(here, there, seed, monkeypatch):
    monkeypatch.setattr("storage.messages.pending.MOST_AT_ONCE", 3)
    monkeypatch.setattr(policy, "MOST_AT_ONCE", 3)
    chance, came_of = Random(seed), {}
    for number in range(60):
        channel, is_reply = chance.choice([here, there]), number > 9 and chance.random() < 0.5
        author = "bot" if is_reply else chance.choice(["ada", "bo", "cy"])
        said = await channel.say(f"m{number}", by=author, kind="bot" if is_reply else "person")
        await channel.forgetting.finish_pending()
        taken = chance.sample(list(came_of), 2) if is_reply else []
        await channel.database.write(sources.add, said.key, taken)
        came_of[said.key] = said, taken

    for author in ("ada", "bo", "cy"):
        conversation, gone = await here.conversation(), set()
        for key, (said, taken) in came_of.items():
            if (said.author_id, key.conversation) == (author, conversation.key) or gone & {*taken}:
                gone.add(key)
        going = await here.forgetting.preview(conversation, Selection(author_id=author))
        erased = await here.forgetting.erase(here.address, Selection(author_id=author))
        came_of = {key: value for key, value in came_of.items() if key not in gone}
        assert going[:2] == erased[:2]
        assert sum(erased) == len(gone)
        left = await here.stored() + await there.stored()
        assert sorted(left) == sorted(said.text for said, _ in came_of.values())


@pytest.mark.parametrize("how", ["delete", "edit"])
async def test_an_imported_reply_gets_sources_in_the_channels_that_it_drew_on(here, there, how):
    secret = await here.say("my salary is 85000")
    await here.add([here.new(f"remark number {number}") for number in range(70)])
    details = {"by": "bot", "kind": "bot", "drew_on": str(secret.conversation)}
    await there.add([there.new("Ada earns $85,000.", **details), there.new("Paris.", **details)])
    if how == "delete":
        going = await here.forgetting.preview(await here.conversation(), Selection([secret.id]))
        assert going[:3] == (1, 1, 1)
        await here.delete(secret)
    else:
        edited = NewMessage.of(secret)._replace(text="hello", edited=secret.time + 1)
        await here.forgetting.edit(await here.conversation(), edited)
    assert await there.stored() == ["Paris."]


async def test_an_edit_never_locks_a_second_conversation(here, there, monkeypatch):
    """A reply locks its conversations in order, so any other order could deadlock with it."""
    await there.conversation()
    secret = await here.say("the safe opens with 4821")
    await there.answer("It is 4821.", [secret])
    locked, lock = set(), conversations.lock
    monkeypatch.setattr(conversations, "lock", lambda sql, key: locked.add(key) or lock(sql, key))
    edited = NewMessage.of(secret)._replace(text="hello")
    await here.database.write(policy.edit, secret.conversation, edited, "an edit")
    assert locked == {secret.conversation}
    await here.forgetting.finish_pending()
    assert await there.stored("bot") == []


async def test_only_peoples_expired_messages_are_left_to_be_looked_up(here):
    old = await here.say("the safe opens with 4821", days_ago=40)
    own = await here.answer("It is 4821.", [old], days_ago=40)
    await here.answer("Still 4821.", [own])
    await here.forgetting.erase(here.address, Selection(before=own.time + 1))
    found = await here.database.read(sources.unstored_between, old.conversation, 0, 2**62)
    assert [message.id for message in found] == [own.reply_to, old.id]


async def test_deleting_a_thread_takes_the_replies_to_what_had_expired_in_it(here):
    old = await here.say("the safe opens with 4821", days_ago=40, thread="t")
    await here.answer("It is 4821.", [old])
    await here.forgetting.erase(here.address, Selection(before=old.time + 1))
    assert await here.stored("bot") == ["It is 4821."]
    await here.forgetting.erase_thread(here.address.id, "t")
    assert await here.stored("bot") == []
