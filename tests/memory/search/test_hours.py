from datetime import UTC

import pytest

from memory.search.request import read_request
from storage.messages.message import Message
from tests.memory.periods.test_periods import WEDNESDAY, shown


def period_of(text):
    asked = Message(
        1, "q", WEDNESDAY, "a", "A", "A", "person", text, "", None, None, True, None, None
    )
    request = read_request(asked, asked.time, UTC)
    return request and shown(request.period)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("between 2 and 4pm yesterday", "01-09 14:00 to 01-09 16:00"),
        ("yesterday between 11 and 1 p.m.", "01-09 11:00 to 01-09 13:00"),
        ("on Monday from 14:00 to 16:30", "01-08 14:00 to 01-08 16:30"),
        ("on Monday from 9:00 to 11:00", "01-08 09:00 to 01-08 11:00"),
        ("on Jan 3 2-4pm", "01-03 14:00 to 01-03 16:00"),
        ("on 12/25 from 9am to 5", "2023-12-25 09:00 to 2023-12-25 17:00"),
        ("from 10 to noon today", "01-10 10:00 to 01-10 12:00"),
        ("from 10pm to 2am on Monday", "01-08 22:00 to 01-09 02:00"),
        ("last night between 1 and 3am", "01-10 01:00 to 01-10 03:00"),
        ("between 2 and 4 yesterday", "01-09 to 01-10"),
        ("between 2:00 and 4:00 yesterday", "01-09 to 01-10"),
        ("between 2 and 4pm PST yesterday", "01-09 to 01-10"),
        ("between 2 and 4pm last week", "01-01 to 01-08"),
        ("yesterday about the 2-4pm slot", "01-09 to 01-10"),
        ("yesterday afternoon, 2-4pm", "01-09 14:00 to 01-09 16:00"),
        ("on 3 Jan 2-4pm", "01-03 14:00 to 01-03 16:00"),
        ("on 12/25 2-4pm", "2023-12-25 14:00 to 2023-12-25 16:00"),
        ("on 5/3/2021", "2021-03-05 to 2021-03-06"),
        ("from Jan 3 to 4pm yesterday", "01-03 to 01-04"),
        ("between 2 and 4pm", "01-10 14:00 to 01-10 16:00"),
        ("between 5 and 6pm", "01-09 17:00 to 01-09 18:00"),
    ],
)
def test_hours_narrow_a_question_that_has_no_topic(text, expected):
    assert period_of(f"what happened {text}?") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("why did we move standup from 9am to 10am yesterday?", "01-09 to 01-10"),
        ("why was standup moved from 9am to 10am?", None),
        ("who said the office is open from 9am to 5pm?", None),
        ("did the build time drop from 12:30 to 10:15?", None),
        ("did we book from 2 to 4pm tomorrow?", None),
        ("what happened between 2 and 4pm on launch day?", None),
        ("what was said about 2-4pm on 3 Jan in the rota?", "01-03 to 01-04"),
    ],
)
def test_beside_a_topic_they_may_be_part_of_it(text, expected):
    assert period_of(text) == expected
