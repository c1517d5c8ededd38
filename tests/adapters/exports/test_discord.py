from datetime import UTC, datetime

import pytest

from adapters.exports.records import EMPTY, MALFORMED, NOTICE
from adapters.posts import Author, Part, Place
from tests.adapters.exports.samples import (
    discord_file,
    discord_message,
    encoded,
    folder,
    posts,
    read,
    refusal,
    write,
    zipped,
)

HELLO = [discord_message(10, "hello")]


@pytest.mark.parametrize(
    ("kind", "guild", "place"),
    [
        ("GuildTextChat", "1", Place("discord:1:3", "here")),
        ("GuildPublicThread", "1", Place("discord:1:2", "up", thread="3")),
        ("GuildNewsThread", "1", Place("discord:1:2", "up", thread="3")),
        (
            "GuildPrivateThread",
            "1",
            Place("discord:1:3", "here", parent="discord:1:2", visibility="direct"),
        ),
        ("DirectTextChat", "0", Place("discord:@me:3", "here", direct=True, visibility="direct")),
        ("DirectGroupTextChat", "0", Place("discord:@me:3", "here", visibility="direct")),
    ],
)
def test_each_kind_of_channel_gets_its_live_id(tmp_path, kind, guild, place):
    (post,) = posts(write(tmp_path / "a.json", discord_file(HELLO, kind, guild)))
    assert post.place == place
    assert (post.id, post.author, post.text) == ("10", Author("7", "Ada"), "hello")
    assert post.time == datetime(2024, 3, 1, 10, 0, 0, 123000, UTC)


def test_all_that_a_message_shows_is_kept(tmp_path):
    messages = [
        discord_message(
            1,
            "<@!8> <:wave:55>",
            type="Reply",
            embeds=[{"title": "A link preview"}],
            reference={"messageId": "9"},
            mentions=[{"id": "8", "name": "bo", "nickname": "Bo"}],
        ),
        discord_message(
            2,
            "",
            author={"id": "5", "name": "Pager", "isBot": True},
            embeds=[{"title": "Disk full", "fields": [{"name": "host", "value": "db1"}]}],
        ),
        discord_message(3, "", reference={"messageId": "9"}, forwardedMessage={"content": "news"}),
        discord_message(4, "", attachments=[{"fileName": "plan.pdf"}]),
    ]
    reply, alert, forward, upload = posts(write(tmp_path / "a.json", discord_file(messages)))
    assert (reply.text, reply.reply_to) == ("@Bo :wave:", "9")
    assert (alert.text, alert.author) == ("Disk full\nhost: db1", Author("5", "Pager", "app"))
    assert (forward.text, forward.parts, forward.reply_to) == ("", (Part("forward", "news"),), None)
    assert [file.name for file in upload.attachments] == ["plan.pdf"]


def test_what_is_skipped_says_why(tmp_path):
    messages = [
        discord_message(1, "Joined the server.", type="GuildMemberJoin"),
        discord_message(2, ""),
        discord_message(3, "hi", timestamp="soon"),
    ]
    assert read(write(tmp_path / "a.json", discord_file(messages))) == [NOTICE, EMPTY, MALFORMED]


def test_a_folder_or_zip_is_read_without_the_files_that_people_attached(tmp_path):
    files = {
        "a.json": b"\xef\xbb\xbf" + encoded(discord_file(HELLO)),
        "threads/b.json": discord_file([discord_message(11, "again")], "GuildPublicThread"),
        "a.json_Files/upload.json": discord_file([discord_message(12, "forged")]),
        "c.html": b"<html>",
    }
    for export in (folder(tmp_path / "out", files), write(tmp_path / "a.zip", zipped(files))):
        assert [post.text for post in posts(export)] == ["hello", "again"]
        assert read(export)[0].file.endswith("c.html")


def test_a_file_cut_anywhere_is_refused_even_among_whole_ones(tmp_path):
    whole = encoded(discord_file(HELLO))
    for length in range(0, len(whole), 3):
        export = folder(tmp_path, {"a.json": whole, "b.json": whole[:length]})
        assert "b.json is cut off" in refusal(export)


def test_the_order_of_keys_does_not_matter(tmp_path):
    backwards = dict(reversed(discord_file(HELLO).items()))
    assert [post.text for post in posts(write(tmp_path / "a.json", backwards))] == ["hello"]


def exported(tmp_path, *messages, kind="GuildTextChat"):
    return posts(write(tmp_path / "a.json", discord_file(list(messages), kind)))


def test_each_speaker_of_a_webhook_is_an_author_but_a_renamed_app_is_one(tmp_path):
    def author(name, discriminator):
        shared = {"id": "5", "nickname": "Ada", "isBot": True}
        return {**shared, "name": name, "discriminator": discriminator}

    names = [("Ada", "0000"), ("Cy", "0000"), ("Ada", "0000"), ("Old", "4242"), ("New", "4242")]
    messages = (discord_message(n, "hi", author=author(*each)) for n, each in enumerate(names))
    ada, cy, ada_again, old, new = (post.author for post in exported(tmp_path, *messages))
    assert (ada.name, cy.name) == ("Ada", "Cy")
    assert ada.id == ada_again.id != cy.id
    assert old.id == new.id == "5"


@pytest.mark.parametrize("is_bot", [False, True])
def test_previews_are_parts_and_that_of_a_message_is_left_out(tmp_path, is_bot):
    page, link = "https://www.example.org/me", "https://discord.com/channels/1/4/9"
    embeds = [{"url": page, "description": "I live in Lisbon"}, {"url": link, "title": "Secret"}]
    author = {"id": "5", "name": "Bo", "isBot": is_bot}
    (post,) = exported(tmp_path, discord_message(1, f"{page} {link}", embeds=embeds, author=author))
    assert post.text == f"{page} {link}"
    assert post.parts == (Part("preview", "I live in Lisbon", "example.org"),)


@pytest.mark.parametrize(
    ("content", "parts"),
    [("https://youtu.be/a1", (Part("preview", "I quit", "youtube.com"),)), ("<https://a.org>", ())],
)
def test_a_bridged_links_preview_may_have_another_address(tmp_path, content, parts):
    embed = {"url": "https://www.youtube.com/watch?v=a1", "title": "I quit"}
    author = {"id": "5", "name": "Bo", "isBot": True, "discriminator": "0000"}
    (post,) = exported(tmp_path, discord_message(1, content, embeds=[embed], author=author))
    assert (post.parts, "I quit" in post.text) == (parts, not parts)


def test_a_forward_brings_its_files_and_previews(tmp_path):
    forwarded = {
        "content": "https://example.org",
        "embeds": [{"url": "https://example.org", "title": "Minutes"}],
        "attachments": [{"fileName": "minutes.txt"}],
    }
    (post,) = exported(tmp_path, discord_message(1, "", forwardedMessage=forwarded))
    assert [part.kind for part in post.parts] == ["forward", "preview"]
    assert [file.name for file in post.attachments] == ["minutes.txt"]


def test_a_threads_title_goes_with_its_first_message(tmp_path):
    notice = discord_message(3, "", type="21")
    messages = notice, discord_message(4, "Any ideas?"), discord_message(5, "A new fuse")
    first, second = exported(tmp_path, *messages, kind="GuildPublicThread")
    assert (first.text, first.parts, second.parts) == ("Any ideas?", (Part("title", "here"),), ())


@pytest.mark.parametrize(
    ("reference", "replied"),
    [
        ({"messageId": "9", "channelId": "3"}, "9"),
        ({"messageId": "9", "channelId": "8"}, None),
        ({"messageId": "9", "channelId": "3", "type": "Forward"}, None),
    ],
)
def test_an_old_reply_is_typed_default(tmp_path, reference, replied):
    (post,) = exported(tmp_path, discord_message(10, "North", reference=reference))
    assert post.reply_to == replied
