import pytest

from bot.limits.meter import WHOLE_BOT, MeteredModel, Payer
from memory.model import ModelUnavailable, Turn
from storage import clock, usage
from tests.harness import without_hint


async def test_upkeep_leaves_the_end_of_a_cap_to_replies(slack):
    await slack.start(daily_tokens=10_000, daily_tokens_per_person=0)
    services, today = slack.services, clock.day_of(clock.now())
    await services.database.write(usage.spend, today, [WHOLE_BOT], "replies", 7_500)
    upkeep = MeteredModel(services.meter, await services.models.get(), Payer(1, "upkeep"))
    with pytest.raises(ModelUnavailable, match="token limit"):
        await upkeep.complete([Turn("user", "Sum it up.")], max_tokens=100)
    assert without_hint((await slack.ask("hi")).answer) == "OK"
