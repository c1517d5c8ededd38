import pytest

from tests.adapters.terminal.test_platform import chat


@pytest.mark.parametrize(
    ("line", "meant"), [(b"/memroy forget marzipan", "/memory"), (b"/Exti", "/exit")]
)
async def test_a_mistyped_command_is_named_and_not_posted(line, meant):
    output, bot = await chat(line)
    assert f"Did you mean `{meant}`?" in output
    assert not bot.posts


@pytest.mark.parametrize("line", ["/etc is full", "/home is too", "memory show"])
async def test_a_path_or_a_plain_word_is_a_message(line):
    _, bot = await chat(line.encode())
    assert [post.text for post in bot.posts] == [line]
