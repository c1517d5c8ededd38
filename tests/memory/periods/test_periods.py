from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.periods import find_count, find_period, guessed_date, parse_period
from memory.recall.words import fold
from storage import clock

WEDNESDAY = clock.from_datetime(datetime(2024, 1, 10, 15, tzinfo=UTC))
LOS_ANGELES = ZoneInfo("America/Los_Angeles")


def shown(period, zone=UTC):
    if period is None:
        return None
    moments = (f"{clock.to_datetime(time).astimezone(zone):%Y-%m-%d %H:%M}" for time in period)
    return " to ".join(it.removeprefix("2024-").removesuffix(" 00:00") for it in moments)


def found(text, now=WEDNESDAY, zone=UTC):
    return shown(find_period(fold(text), now, now, zone)[0], zone)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("between 3 May and 9 May", "2023-05-03 to 2023-05-10"),
        ("between may 3 and may 9, 2021", "2021-05-03 to 2021-05-10"),
        ("from 3 to 9 May", "2023-05-03 to 2023-05-10"),
        ("May 3-9", "2023-05-03 to 2023-05-10"),
        ("in the first quarter of 2023", "2023-01-01 to 2023-04-01"),
        ("in Q3", "2023-07-01 to 2023-10-01"),
        ("last quarter", "2023-10-01 to 01-01"),
        ("the score in the first quarter of the game", None),
        ("May eighth through June twenty-first", "2023-05-08 to 2023-06-22"),
        ("from Dec 28 to Jan 5", "2023-12-28 to 01-06"),
        ("from March to May", "2023-03-01 to 2023-06-01"),
        ("from Thursday to Monday", "01-04 to 01-09"),
        ("from Monday to Wednesday", "01-08 to 01-11"),
        ("2024-01-02 - 2024-01-03", "01-02 to 01-04"),
        ("in the past 3 days", "01-07 to 01-10 15:00"),
        ("in the last couple of hours", "01-10 13:00 to 01-10 15:00"),
        ("in the last hour", "01-10 14:00 to 01-10 15:00"),
        ("over the last week", "01-03 to 01-10 15:00"),
        ("last week", "01-01 to 01-08"),
        ("on Tuesday last week", "01-02 to 01-03"),
        ("since Monday", "01-08 to 01-10 15:00"),
        ("since 9am", "01-10 09:00 to 01-10 15:00"),
        ("since November", "2023-11-01 to 01-10 15:00"),
        ("at the end of 2022", "2022-01-01 to 2023-01-01"),
        ("over the weekend", "01-06 to 01-08"),
        ("last night", "01-09 17:00 to 01-10 06:00"),
        ("in the last 24h", "01-09 15:00 to 01-10 15:00"),
        ("since Mon", "01-08 to 01-10 15:00"),
        ("on the 3rd", "01-03 to 01-04"),
        ("on the 28th", "2023-12-28 to 2023-12-29"),
        ("on Monday and Tuesday", "01-08 to 01-10"),
        ("today and yesterday", "01-09 to 01-11"),
        ("the week before last", "2023-12-25 to 01-01"),
        ("in the week of Jan 1", "01-01 to 01-08"),
        ("in the last week of August", "2023-08-01 to 2023-09-01"),
        ("on 3 May exactly", "2023-05-03 to 2023-05-04"),
        ("in the May 8 meeting", "2023-05-08 to 2023-05-09"),
        ("on 25/12", "2023-12-25 to 2023-12-26"),
        ("on 12/25", "2023-12-25 to 2023-12-26"),
        ("on 12/25/2021", "2021-12-25 to 2021-12-26"),
        ("on 5.3.2021", "2021-03-05 to 2021-03-06"),
        ("since 1/8", "01-08 to 01-10 15:00"),
        ("since 8/1", "01-08 to 01-10 15:00"),
        ("between 3/5 and 3/20", "2023-03-05 to 2023-03-21"),
        ("on 5/3-5/9", "2023-05-03 to 2023-05-10"),
    ],
)
def test_periods_in_a_question(text, expected):
    assert found(f"What broke {text}?") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("一昨日は何を話した？", "01-08 to 01-09"),
        ("昨天讨论了什么", "01-09 to 01-10"),
        ("1月5日の話", "01-05 to 01-06"),
        ("3日前に何があった", "01-07 to 01-08"),
        ("先週の会議", "01-01 to 01-08"),
        ("어제는 무슨 일이 있었어?", "01-09 to 01-10"),
        ("Was war vorgestern los?", "01-08 to 01-09"),
        ("Was geschah am 3. März?", "2023-03-03 to 2023-03-04"),
        ("Was ist seit Montag passiert?", "01-08 to 01-10 15:00"),
        ("¿Qué pasó hace 3 días?", "01-07 to 01-08"),
        ("¿Qué pasó el 3 de mayo de 2021?", "2021-05-03 to 2021-05-04"),
        ("Qu’est-ce qui s’est passé hier ?", "01-09 to 01-10"),
        ("Что было на прошлой неделе?", "01-01 to 01-08"),
        ("Что было в среду?", "01-03 to 01-04"),
        ("Τι έγινε χθες;", "01-09 to 01-10"),
        ("ماذا حدث أمس؟", "01-09 to 01-10"),
        ("कल क्या हुआ?", "01-09 to 01-10"),
        ("เมื่อวานคุยอะไรกัน", "01-09 to 01-10"),
        ("Dün ne oldu?", "01-09 to 01-10"),
    ],
)
def test_other_languages(text, expected):
    assert found(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Python 3 may break",
        "upgrading to 3.12 may help",
        "we may first need a plan",
        "the 2nd may be better",
        "may 3 people join?",
        "it finished in 2000 ms",
        "a note from Jan",
        "a limit of 2000 users",
        "see you next Monday",
        "we use monday.com",
        "Wer ist hier?",
        "i dun know",
        "कला क्या है",
        "a 3d printer",
        "it is on the 3rd floor",
        "it runs on Sun servers",
        "it takes 2 days",
        "the standup is at 9am",
        "are we open from 9am to 5pm?",
        "did we book from 2 to 4pm tomorrow?",
        "it failed on 3/4 of the nodes",
        "we voted 5/3",
        "what happened between 2 and 4pm on launch day?",
        "is it on 24/7?",
    ],
)
def test_what_is_no_period(text):
    assert found(text) is None


@pytest.mark.parametrize(
    ("zone", "text", "expected"),
    [
        ("America/Chicago", "on 5/3", "2023-05-03 to 2023-05-04"),
        ("America/Chicago", "on 3/5/2021", "2021-03-05 to 2021-03-06"),
        ("Europe/London", "on 5/3", "2023-03-05 to 2023-03-06"),
        ("America/Sao_Paulo", "on 5/3", "2023-03-05 to 2023-03-06"),
        ("Europe/London", "from 5/3 to 5/20", "2023-05-03 to 2023-05-21"),
    ],
)
def test_the_zone_says_whether_the_day_or_the_month_comes_first(zone, text, expected):
    assert found(f"What broke {text}?", zone=ZoneInfo(zone)) == expected


@pytest.mark.parametrize(
    ("text", "is_guessed"),
    [
        ("what broke on 5/3 2-4pm?", True),
        ("what broke from 2 to 4pm on 5/3?", True),
        ("what broke on 5/5?", False),
        ("what broke from 5/3 to 5/20?", False),
        ("who voted 5/3 yesterday?", False),
    ],
)
def test_only_a_date_that_could_be_either_day_is_a_guess(text, is_guessed):
    assert bool(guessed_date(text, WEDNESDAY, UTC)) == is_guessed


def test_days_follow_the_zone_across_a_change_of_clocks():
    evening = clock.from_datetime(datetime(2024, 3, 11, 17, 30, tzinfo=LOS_ANGELES))
    assert found("today", evening, LOS_ANGELES) == "03-11 to 03-12"
    start, end = find_period("yesterday", evening, evening, LOS_ANGELES)[0]
    assert end - start == 23 * clock.HOUR


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3h", "01-10 12:00 to 01-10 15:00"),
        ("monday", "01-08 to 01-09"),
        ("since monday", "01-08 to 01-10 15:00"),
        ("may", "2023-05-01 to 2023-06-01"),
        ("2023-02", "2023-02-01 to 2023-03-01"),
        ("2024-01-09t10:30+01:00", "01-09 09:30 to 01-09 09:30"),
        ("monday lunch", None),
        ("2024-02-31", None),
        ("yesterday 2-4pm", "01-09 14:00 to 01-09 16:00"),
        ("25/12", "2023-12-25 to 2023-12-26"),
        ("5/3", None),
        ("since 5/3/2023", None),
    ],
)
def test_a_period_alone(text, expected):
    assert shown(parse_period(text, WEDNESDAY, UTC)) == expected


def test_a_count_of_messages():
    assert find_count("tl;dr of the last 50 messages") == (50, "tl;dr of the  ")
    assert find_count("the 50 most recent messages")[0] == 50
    assert find_count("the last 1,000 messages")[0] == 1000
    assert find_count("the last thing bo said")[0] == 1
    assert find_count("the last 50 metres")[0] is None


PIECES = "since|from|to|and|-|may|feb|29|31|0|99999|2024|0001|monday|last|days|years|ago|9am|月|日"
PIECES += "|on|5/3|0/0|2/30|between|noon|2:30|yesterday|was"


@given(st.lists(st.sampled_from(PIECES.split("|")), max_size=7).map(" ".join) | st.text())
def test_any_text_gives_a_period_that_runs_forward_or_none(text):
    in_sentence, _ = find_period(text, WEDNESDAY, WEDNESDAY, LOS_ANGELES)
    for period in (in_sentence, parse_period(text, WEDNESDAY, LOS_ANGELES)):
        assert period is None or period.start < period.end
