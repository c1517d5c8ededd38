"""What a memory type would send if someone asked a question now."""

from bot.answering.plan import plan_answer
from bot.commands.command import Call
from bot.drafts import storable
from memory.context import Context
from memory.types.base import Choice
from storage import appending, clock, log
from storage.appending import Draft
from storage.questions import Situation


async def preview(call: Call, choice: Choice, *, as_if_asked: bool) -> Context:
    """Recall and facts depend on the question; with `as_if_asked`, the last message stands in."""
    services, conversation = call.services, call.conversation
    latest = await services.database.read(log.preceding, conversation, log.END, 2)
    said = [message.text for message in latest if as_if_asked and message.kind != "bot"]
    time = max([clock.now(), *(message.time + 1 for message in latest)])
    text, thread = "".join(said[:1])[:500], call.invocation.place.thread
    draft = Draft(
        "", time, call.author.id, storable(call.author.name), "person", text, thread=thread
    )
    (question,) = await services.database.read(appending.unstored, conversation, [draft])
    model = await services.model_for(conversation)
    plan = await plan_answer(services, model, Situation(conversation, question, []), choice=choice)
    return plan.context
