"""Reading Slack's markup, and disarming ours."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.posts import Place
from adapters.slack.channels import Channel
from adapters.slack.markup import Names
from adapters.slack.mrkdwn import to_mrkdwn
from adapters.slack.outgoing import settled, split
from adapters.slack.people import Profile
from adapters.slack.reading import Identity, read_message
from tests.fakes.slack.rules import PING, blocks_made_of, displayed

USERS = [Profile("U1", "Ada"), Profile("U2", "Bo"), Profile("UCI", "CI", is_app=True)]
CHANNELS = [
    Channel("C1", "general", visibility="public"),
    Channel("C2", "hr", visibility="private"),
]
NAMES = Names({user.id: user for user in USERS}, {channel.id: channel for channel in CHANNELS})


def read(**message):
    message = {"ts": "1700000000.000100", "user": "U1", **message}
    return read_message(message, Place("slack:T:C1"), NAMES, Identity("UBOT", "BBOT"))


def section(text):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}}


def rich(*elements):
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}


@pytest.mark.parametrize(
    ("mrkdwn", "text"),
    [
        ("<@UBOT>: ask <@U2> in <#C1|> or <#C9|ops>", "ask @Bo in #general or #ops"),
        ("see <#C2|> or <#C2>", "see #C2 or #C2"),
        ("thanks <@UBOT> for that", "thanks for that"),
        ("<!here> <!subteam^S1|@oncall> <@U9>", "@here @oncall @U9"),
        ("&lt;@U2&gt; &amp;lt; a &lt; b", "<@U2> &lt; a < b"),
        ("<https://a.example?x=1&amp;y=2|docs>", "[docs](https://a.example?x=1&y=2)"),
        ("<http://a.example|a.example> <mailto:a@b.c|a@b.c>", "a.example a@b.c"),
        ("<!date^1392734382^{date}|18 February>", "18 February"),
    ],
)
def test_mrkdwn_becomes_readable(mrkdwn, text):
    assert read(text=mrkdwn).text == text


@pytest.mark.parametrize(
    ("message", "text"),
    [
        ({"text": "hi", "blocks": [rich({"type": "text", "text": "hi"})]}, "hi"),
        ({"blocks": [rich({"type": "user", "user_id": "U2"})]}, "@Bo"),
        ({"text": "Disk full", "blocks": [section("*Disk* full")]}, "*Disk* full"),
        ({"text": "Alert", "blocks": [section("Disk full")]}, "Alert\nDisk full"),
        ({"attachments": [{"fallback": "Disk full"}]}, "Disk full"),
        (
            {"attachments": [{"fallback": "db", "fields": [{"title": "Host", "value": "db"}]}]},
            "Host: db",
        ),
        ({"text": "see", "attachments": [{"is_msg_unfurl": True, "text": "secret"}]}, "see"),
    ],
)
def test_blocks_and_attachments_are_read_once(message, text):
    assert read(**message).text == text


def test_apps_never_address_the_bot_and_notices_are_not_posts():
    post = read(text="<@UBOT> hi", user="UCI", bot_id="B1", bot_profile={"name": "CI"})
    assert (post.addressed, post.author.name, post.author.kind) == (False, "CI", "app")
    assert read(user="UBOT", bot_id="BBOT", files=[{"url_private": "x"}]).attachments == ()
    assert read(subtype="channel_join", text="joined") is None


def test_code_is_left_alone():
    code = "a < b && List<int> <!DOCTYPE html> <!-- x --> ada@here.example a <@ b"
    assert split(code) == [code]


@pytest.mark.parametrize("division", ["## Step", "Step\n===", "***", "|a|\n|-|\n|1|", "a|b\n-|-"])
def test_no_part_makes_more_blocks_than_slack_takes(division):
    text = f"Text\n\n{division}\n\n" * 60
    parts = split(text)
    assert max(map(blocks_made_of, parts)) < 50 < blocks_made_of(text)
    assert " ".join(parts).split() == text.split()


def test_comments_in_code_are_not_headings():
    code = "```python\n" + "# a comment\n" * 60 + "```"
    assert split(code) == [code]


PIECES = ["<", "!", "@", ">", " ", "U1", "channel", "here", "every", "one", "subteam^S1", "|"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, "<!here>", "<@U1>"])).map("".join))
def test_no_ping_gets_through_and_a_stream_never_has_to_take_text_back(text):
    whole = "".join(split(f"a {text}"))
    assert not PING.search(whole)
    assert displayed(whole).replace("\u200b", "") == f"a {text}"
    for end in range(len(text)):
        assert whole.startswith(settled(*split(f"a {text[:end]}")))


@pytest.mark.parametrize(
    ("markdown", "mrkdwn"),
    [
        ("**a** *b* ~~c~~ `**d** < e`", "*a* _b_ ~c~ `**d** &lt; e`"),
        ("- a\n  - b\n\n3. c", "• a\n    • b\n\n3. c"),
        ("|Veg|Kg|\n|-|-|\n|Leeks|4|", "*Veg* · *Kg*\nLeeks · 4"),
        ("```py\nx = a**b\n```", "```\nx = a**b\n```"),
        ("[a](https://a.example?x=1&y=2) [b](!channel)", "<https://a.example?x=1&amp;y=2|a> b"),
    ],
)
def test_markdown_becomes_mrkdwn(markdown, mrkdwn):
    assert to_mrkdwn(markdown) == mrkdwn


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, "[a](", ")", "&#64;", "&lt;", "`", "\\"])).map("".join))
def test_no_ping_gets_through_as_mrkdwn(text):
    assert not PING.search("".join(map(to_mrkdwn, split(text))))
