"""What a memory type would send if someone asked a question now."""

from bot.answering.plan import plan_answer
from bot.commands.command import CommandCall
from memory.context import Context
from memory.types.base import Choice
from storage import clock
from storage.messages import appending
from storage.messages.appending import NewMessage
from storage.messages.questions import LoadedQuestion


async def preview(call: CommandCall, choice: Choice, *, as_if_asked: bool) -> Context:
    """Recall and facts depend on the question; with `as_if_asked`, the last message stands in."""
    services, conversation = call.services, call.conversation
    latest = await services.reader.latest(call.scope, 2)
    said = [message.text for message in latest if as_if_asked and message.kind != "bot"]
    time = max([clock.now(), *(message.time + 1 for message in latest)])
    text, thread = "".join(said[:1])[:500], call.invocation.place.thread
    new = NewMessage("", time, call.author.id, call.author.name, "person", text, thread=thread)
    (question,) = await services.database.read(appending.unstored, conversation, [new])
    model = await services.model_for(conversation)
    plan = await plan_answer(
        services,
        model,
        LoadedQuestion(conversation, question, []),
        call.scope,
        await call.zone(),
        choice=choice,
    )
    return plan.context
