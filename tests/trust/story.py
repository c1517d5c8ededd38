"""A random life of a server, checked against what each conversation may know.

Every message holds one word that no other has, and the model repeats the words that it is shown.
"""

import asyncio
import json
import re
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path
from random import Random

from memory.types import TYPES
from storage import conversations
from tests.fakes.model import Answer, prompt_of
from tests.harness import UPKEEP_MODEL, until

WORD = re.compile(r"zq\d{4}xk")
# Small, so that summaries are written and replies outlive their sources in the window.
SIZES = {"auto": 200, "window": 1, "token": 60, "summary-buffer": 40, "vector": 200}
CHOICES = tuple(f"{kind.name} {SIZES.get(kind.name, '')}".strip() for kind in TYPES)


@dataclass
class Utterance:
    word: str
    channel: object
    user: object
    said: object = None
    stored: bool = False
    old: bool = False
    erased: bool = False


def words_on_disk(location):
    path = Path(location)
    files = path.parent.glob(f"{path.name}*") if "://" not in location else ()
    return {word for file in files for word in WORD.findall(file.read_bytes().decode("latin-1"))}


class Story:
    def __init__(self, bot, handled, seed):
        self.bot, self.chat, self.handled = bot, bot.chat, handled
        self.random, self.parrot = Random(seed), Random(seed)
        self.types = cycle(self.random.sample(CHOICES, len(CHOICES)))
        self.on_discord = hasattr(self.chat, "private_thread")
        self.people = [bot.ada, bot.bo, self.chat.user("Cy")]
        self.channels = [bot.general, self.chat.channel("other")]
        self.dms = {self.chat.dm(user).id: user for user in self.people[:2]}
        self.places = [*self.channels, *map(self.chat.dm, self.people[:2])]
        if self.on_discord:
            self.places.append(self.chat.private_thread(bot.general, "private"))
        self.listening, self.opted_out = set(), set()
        self.utterances = {}
        self.gates, self.held = {}, False
        self.checked_prompts = 0
        self.seen = Counter()
        bot.model.respond = self._repeat

    def _repeat(self, body):
        prompt = prompt_of(body)
        words = list(dict.fromkeys(WORD.findall(prompt)))
        if "response_format" in body:
            facts = [{"subject": "I", "relation": "likes", "object": word} for word in words]
            text = json.dumps({"facts": facts})
        elif body["model"] == UPKEEP_MODEL:
            text = f"They spoke of {' '.join(words)}."
        else:
            text = " ".join(self.parrot.sample(words, min(len(words), 3))) or "OK"
        # The server may still be closing an earlier answer, so being busy says too little.
        self.held |= body["model"] in self.gates
        return Answer(text, gate=self.gates.get(body["model"]))

    async def play(self, steps):
        for place in self.places:
            await self.switch(place)
        await self.listen(self.random.choice(self.channels))
        actions = {
            self.ask: 12,
            self.remark: 3,
            self.note: 1,
            self.switch: 3,
            self.inspect: 2,
            self.listen: 1,
            self.erase: 3,
            self.erase_in_flight: 3,
            self.restart: 0.3,
        }
        for action in self.random.choices(list(actions), list(actions.values()), k=steps):
            await action(self.random.choices(self.places, [3] + [1] * (len(self.places) - 1))[0])
            await self.settle()
        for place in self.places:
            await self.inspect(place)
        await self.bot.stop()
        self.check_prompts()
        assert not words_on_disk(self.bot.env["BACKSCROLL_DATABASE"]) & self.erased_words

    @property
    def erased_words(self):
        return {u.word for u in self.utterances.values() if u.erased}

    def living(self, place):
        return [u for u in self.utterances.values() if u.channel is place and not u.erased]

    def check(self, text, place=None):
        found = [self.utterances[word] for word in WORD.findall(text)]
        assert not [u.word for u in found if u.erased], text
        assert len({u.channel.id for u in found} | ({place.id} if place else set())) <= 1, text

    def check_prompts(self):
        for prompt in self.bot.model.prompts[self.checked_prompts :]:
            self.check(prompt)
            self.checked_prompts += 1
            self.seen.update(re.findall(r'<memory of="(\w+)[^>]*>[^<]*zq', prompt))

    async def replies_done(self):
        await self.bot.idle()
        # A reply wakes upkeep just after it stops being owed, which a drain could miss.
        services = self.bot.services
        for place in self.places:
            if conversation := await services.database.read(conversations.find, place.conversation):
                services.upkeep.wake(conversation)

    async def settle(self):
        await self.replies_done()
        await self.bot.services.upkeep.drain()
        self.check_prompts()

    async def audit(self):
        for place in self.places:
            stored = await self.bot.stored(place)
            self.check("\n".join(stored), place)
            kept = {f"I like {u.word}" for u in self.living(place) if u.stored}
            assert kept <= set(stored)

        async def scrubbed():
            await self.bot.services.database.scrub()
            return not words_on_disk(self.bot.env["BACKSCROLL_DATABASE"]) & self.erased_words

        await until(scrubbed)

    def utter(self, place, user=None, **details):
        user = user or self.dms.get(place.id) or self.random.choice(self.people)
        word = f"zq{len(self.utterances):04}xk"
        self.utterances[word] = Utterance(word, place, user, **details)
        return self.utterances[word]

    def is_opted_out(self, utterance):
        # A Discord DM belongs to no server.
        apart = self.on_discord and utterance.channel.id in self.dms
        return utterance.user.id in self.opted_out and not apart

    async def say(self, place, mention):
        roots = [u.said for u in self.living(place) if u.said and not u.said.thread and not u.old]
        threaded = roots and place in self.channels and self.random.random() < 0.4
        thread = self.random.choice(roots[-3:]) if threaded else None
        new = self.utter(place)
        new.stored = (mention or place.id in self.listening) and not self.is_opted_out(new)
        text = f"I like {new.word}"
        new.said = await self.chat.say(place, new.user, text, mention=mention, thread=thread)
        return new

    async def ask(self, place):
        await self.answered(await self.say(place, mention=True))

    async def answered(self, question):
        await self.chat.answer_to(question.said)
        await self.settle()
        question.erased |= self.is_opted_out(question)

    async def remark(self, place):
        if place.id not in self.dms:
            remark = await self.say(place, mention=False)
            remark.erased = self.is_opted_out(remark)
            if remark.stored:
                await self.bot.until_stored(remark.word, place)
            # Commands go the same way as messages, so this one's answer follows the remark.
            await self.command("/memory usage", place)

    async def command(self, line, place, user=None, **details):
        user = user or self.dms.get(place.id, self.bot.ada)
        return await self.handled.after("command", self.chat.command(place, user, line, **details))

    async def note(self, place):
        note = self.utter(place)
        note.erased = self.is_opted_out(note)
        note.stored = not note.erased
        await self.command(f"/memory remember I like {note.word}", place, note.user)

    async def switch(self, place):
        await self.command(f"/memory-type {next(self.types)}", place)

    async def listen(self, place):
        if place in self.channels and place.id not in self.listening:
            old = self.utter(place, old=True)
            time = datetime.now(UTC) - timedelta(days=40)
            old.said = self.chat.seed(place, old.user, f"I like {old.word}", time=time)
            await self.command("/memory listen on", place)
            await self.command("/memory backfill", place, containing="finished")
            self.listening.add(place.id)

    async def restart(self, _):
        await self.bot.start()

    async def inspect(self, place):
        sought = " ".join(self.random.sample([*self.utterances, "like"], 1))
        for line in ("why", "show", "export", f"search like {sought}"):
            result = await self.command(f"/memory {line}", place)
            files = (content.decode("latin-1") for content in result.files.values())
            self.check("\n".join([result.text, *files]), place)
        self.check((await self.command("/catchup 60d", place, containing="since")).text, place)

    async def erase_in_flight(self, place):
        name = self.random.choice(["chat", UPKEEP_MODEL])
        gate = self.gates[name] = asyncio.Event()
        self.held = False
        question = await self.say(place, mention=True)
        if name == UPKEEP_MODEL:
            await self.answered_or_held(question)
        else:
            await until(lambda: self.held)
        self.seen[f"{name} in flight"] += self.held
        self.check_prompts()
        await self.erase(place, in_flight=True)
        self.gates.clear()
        gate.set()
        await self.settle()
        question.erased |= not question.stored
        await self.audit()

    async def answered_or_held(self, question):
        await self.chat.answer_to(question.said)
        await self.replies_done()
        draining = asyncio.create_task(self.bot.services.upkeep.drain())
        await until(lambda: draining.done() or self.held)
        draining.cancel()

    async def erase(self, place, in_flight=False):
        living = self.living(place)
        if not living:
            return
        ways = {self.delete: 5, self.edit: 4, self.forget_words: 2, self.forget_me: 1}
        ways |= {self.forget_link: 1, self.forget_all: 0.3, self.opt_out_or_in: 1, self.retain: 1}
        if self.on_discord:
            ways |= {self.bulk_delete: 1, self.delete_thread: 2}
        ways[self.delete_channel] = 2
        (way,) = self.random.choices(list(ways), list(ways.values()))
        gone = await way(self.random.choice(living[-6:])) or ()
        self.seen[way.__name__] += bool(gone)
        for utterance in gone:
            utterance.erased = True
        if not in_flight:
            await self.audit()

    async def delete(self, target):
        if target.said:
            await self.handled.after("delete", self.chat.delete(target.said))
            return [target]
        return None

    async def bulk_delete(self, target):
        gone = [u for u in self.living(target.channel) if u.said and not u.said.thread][-3:]
        if gone:
            await self.handled.after("delete", self.chat.bulk_delete([u.said for u in gone]))
        return gone

    async def delete_thread(self, _):
        living = [u for place in self.places for u in self.living(place)]
        threaded = [u for u in living if u.said and u.said.thread]
        if not threaded:
            return None
        room = threaded[-1].said.room
        await self.handled.after("thread_delete", self.chat.delete_channel(room))
        return [u for u in threaded if u.said.room is room]

    async def delete_channel(self, target):
        place = target.channel
        if place is self.bot.general or place.id in self.dms:
            return None
        await self.handled.after("channel_delete", self.chat.delete_channel(place))
        assert await self.bot.stored(place) == []
        self.places.remove(place)
        return self.living(place)

    async def edit(self, target):
        if not target.said or self.is_opted_out(target):
            return None
        new = self.utter(target.channel, target.user, said=target.said, stored=target.stored)
        new.old = target.old
        await self.handled.after("edit", self.chat.edit(target.said, f"I like {new.word}"))
        return [target]

    async def forget_words(self, target):
        return await self._forget_stored(target, target.word)

    async def forget_link(self, target):
        return target.said and await self._forget_stored(target, self.chat.link(target.said))

    async def _forget_stored(self, target, what):
        if not target.stored:
            return None
        await self.command(f"/memory forget {what} confirm", target.channel, target.user)
        return [target]

    async def forget_me(self, target):
        await self.command("/memory forget me confirm", target.channel, target.user)
        return [u for u in self.living(target.channel) if u.user is target.user]

    async def forget_all(self, target):
        await self.command("/memory forget all confirm", target.channel)
        return self.living(target.channel)

    async def opt_out_or_in(self, target):
        user = target.user
        line = "/memory optin" if user.id in self.opted_out else "/memory optout confirm"
        await self.command(line, self.bot.general, user)
        self.opted_out ^= {user.id}
        return [u for u in self.utterances.values() if self.is_opted_out(u)]

    async def retain(self, _):
        place = self.random.choice([p for p in self.places if p in self.channels])
        await self.command("/memory set retention 30 confirm", place)
        # Their words may live on in newer replies, until someone takes the message back.
        expired = {f"I like {u.word}" for u in self.living(place) if u.old}
        assert expired.isdisjoint(await self.bot.stored(place))
