from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.commands import COMMANDS, SPECS
from bot.commands.command import Refusal
from bot.commands.parsing import parse
from bot.commands.since import parse_since

NOW = datetime(2026, 3, 31, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("line", "name", "arguments"),
    [
        ("/Memory-Type  token   2,000 ", "memory-type", {"name": "token", "size": "2000"}),
        (
            "/memory forget two words CONFIRM",
            "memory forget",
            {"what": "two words", "confirm": "CONFIRM"},
        ),
        ("/memory remember a\n b confirm", "memory remember", {"text": "a\n b confirm"}),
        ("/memory set persona Be brief", "memory set", {"setting": "persona", "value": "Be brief"}),
    ],
)
def test_lines_are_read_as_people_type_them(line, name, arguments):
    command, parsed = parse(line, COMMANDS)
    assert (command.spec.name, parsed) == (name, arguments)


@given(st.sampled_from(SPECS), st.text(max_size=30))
def test_any_line_gives_its_required_arguments_or_a_refusal(spec, rest):
    with suppress(Refusal):
        command, arguments = parse(f"/{spec.name} {rest}", COMMANDS)
        assert command.spec is spec
        assert all(arguments[option.name] for option in spec.options if option.required)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3h", "2026-03-31 09:00"),
        ("2 days ago", "2026-03-29 12:00"),
        ("Yesterday", "2026-03-30 00:00"),
        ("2026-03-01", "2026-03-01 00:00"),
        ("March 5, 2025", "2025-03-05 00:00"),
        ("24 Dec", "2025-12-24 00:00"),
    ],
)
def test_since(text, expected):
    assert f"{parse_since(text, NOW):%Y-%m-%d %H:%M}" == expected


@given(st.text(max_size=12) | st.from_regex(r"\d{1,6}[mhdw]", fullmatch=True))
def test_since_is_never_in_the_future(text):
    with suppress(Refusal):
        assert parse_since(text, NOW) <= NOW
