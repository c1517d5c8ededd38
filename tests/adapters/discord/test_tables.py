import pytest

from adapters.discord.sending import split
from adapters.discord.tables import without_tables

TABLE = "| Crop | Kilos |\n|---|--:|\n| Leeks | 417 |\n| Beans | 93 |"
LIST = "- Crop: Leeks · Kilos: 417\n- Crop: Beans · Kilos: 93"


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (f"Here:\n{TABLE}", f"Here:\n{LIST}"),
        (f"{TABLE}\nThat is all.\n\n{TABLE}", f"{LIST}\nThat is all.\n\n{LIST}"),
        ("a | b\n--|--\n[x](https://e.org) | 1 \\| 2", "- a: [x](https://e.org) · b: 1 | 2"),
        ("> | | b |\n> |-|-|\n> | x | y |", "> - x · b: y"),
        ("| a | b |\n|-|-|", "a · b"),
        ("| a | b |\n|-|-|\n| 1 | 2 | `x|y` |", "- a: 1 · b: 2 · `x|y`"),
    ],
)
def test_a_table_becomes_a_list(written, shown):
    assert split(written) == [shown]


@pytest.mark.parametrize("text", [f"```\n{TABLE}\n```", "ls -l | wc\n---", "||spoiler|| --|"])
def test_code_and_other_pipes_stay(text):
    assert without_tables(text) == text


def test_no_word_is_lost_while_a_table_streams_in():
    for end in range(len(TABLE)):
        shown = without_tables(TABLE[:end])
        assert all(word in shown for word in ("Leeks", "417", "Beans") if word in TABLE[:end])
