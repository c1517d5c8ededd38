"""Random servers that keep changing, against the fake's own check of each possible reader."""

from itertools import combinations
from random import Random

import pytest

from adapters.platform import Audience
from adapters.posts import Author, Place
from tests.adapters.discord.scene import discord_scene
from tests.fakes.discord.world import FORUM, PRIVATE_THREAD, TEXT, VOICE

PERMISSIONS = ["view_channel", "read_message_history", "connect", "manage_threads"]


class RandomServer:
    """Named members have overwrites of their own. The others hold each combination of roles."""

    def __init__(self, fake, chance, named, guild):
        self.fake, self.chance, self.named, self.guild = fake, chance, named, guild
        self.roles = [fake.role(f"role{n}", guild=guild) for n in range(4)]
        self.others = []
        for size in range(len(self.roles) + 1):
            for roles in combinations(self.roles, size):
                self.others.append(fake.user("Member"))
                fake.set_roles(self.others[-1], *roles, guild=guild)
        fake.set_permissions(guild.roles[guild.bot_role], *PERMISSIONS)
        kinds = [TEXT] * 5 + [VOICE, FORUM]
        self.channels = [fake.channel(f"c{n}", guild=guild, kind=k) for n, k in enumerate(kinds)]
        self.rooms = [*self.channels, fake.private_thread(self.channels[0], "thread")]
        for _ in range(15):
            self.change()

    def some(self, items, share):
        return [item for item in items if self.chance.random() < share]

    def change(self):
        fake, chance, guild = self.fake, self.chance, self.guild
        channel, member = chance.choice(self.channels), chance.choice(self.named)
        roll = chance.random()
        if roll < 0.55:
            targets = [fake.everyone(guild), *self.roles, *self.roles, *self.named, fake.bot]
            allow = self.some(PERMISSIONS, 0.4)
            deny = [each for each in self.some(PERMISSIONS, 0.4) if each not in allow]
            fake.overwrite(channel, chance.choice(targets), allow=allow, deny=deny)
        elif roll < 0.61:
            fake.set_members(chance.choice(self.rooms), self.some(self.named, 0.6))
        elif roll < 0.67:
            fake.make_public(channel)
        elif roll < 0.72:
            fake.set_permissions(fake.everyone(guild), *self.some(PERMISSIONS, 0.8))
        elif roll < 0.8 and self.roles:
            granted = self.some(PERMISSIONS, 0.5) + self.some(["administrator"], 0.2)
            fake.set_permissions(chance.choice(self.roles), *granted)
        elif roll < 0.91:
            fake.set_roles(member, *self.some(self.roles, 0.4), guild=guild)
        elif roll < 0.94:
            fake.leave(member, guild)
        elif roll < 0.96:
            fake.set_owner(member, guild)
        elif roll < 0.99:
            fake.update(channel, nsfw=not channel.nsfw)
        elif self.roles:
            fake.delete_role(self.roles.pop())

    def expected(self, readers, *, age_restricted):
        fake = self.fake
        return {
            channel.conversation
            for channel in self.channels
            if fake.can_view(fake.bot, channel) and (age_restricted or not channel.nsfw)
            if all(fake.can_read(reader, channel) for reader in readers)
        }


@pytest.mark.parametrize("seed", range(8))
async def test_exactly_what_every_reader_may_read_is_readable(seed):
    async with discord_scene() as scene:
        fake, platform, chance = scene.fake, scene.platform, Random(seed)
        named = [fake.user(name) for name in ("Bo", "Cy", "Di")]
        guilds = fake.home, fake.guild("Away")
        servers = [RandomServer(fake, chance, named, guild) for guild in guilds]
        home = servers[0]
        wanted = [room.conversation for server in servers for room in server.rooms]
        sizes = set()
        for _ in range(25):
            for server in (home, *servers):
                server.change()
            await scene.settle()
            asker = chance.choice(named)
            stored = Author(asker.id, asker.name)

            dm = Audience(Place(fake.dm(asker).conversation), stored, True)
            theirs = (server.expected([asker], age_restricted=False) for server in servers)
            assert await platform.readable(dm, wanted) == set().union(*theirs)

            for room in home.rooms:
                channel = room.parent or room
                if not fake.can_view(fake.bot, channel):
                    continue
                place, author = Place(room.conversation), stored
                if room.type != FORUM and fake.can_view(asker, room) and chance.random() < 0.5:
                    _, post = await scene.hear("hi", channel=room, user=asker)
                    place, author = post.place, post.author
                assert await platform.may_read_history(place, author) == fake.can_read(asker, room)

                # Anyone who sees its channel can be added to a private thread.
                viewed = channel if room.type == PRIVATE_THREAD else room
                viewers = [each for each in named + home.others if fake.can_view(each, viewed)]
                for private, readers in ((True, [asker]), (False, viewers)):
                    allowed = await platform.readable(Audience(place, author, private), wanted)
                    assert allowed == home.expected(readers, age_restricted=channel.nsfw)
                    sizes.add(len(allowed))
        assert len(sizes) > 2
