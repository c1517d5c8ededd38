import asyncio
from collections.abc import Sequence

from adapters.commands import Answer, CommandSpec, File
from bot.commands.command import Call, Command
from bot.commands.preview import preview
from bot.wording import counted, literal, quoted
from memory.context import Quote
from memory.facts import Fact, known_facts
from memory.types import graph
from storage import clock

LISTED_TURNS = 20
LISTED_FACTS = 40
LONGEST_SUMMARY = 4_000


async def run(call: Call) -> Answer:
    services, conversation = call.services, call.conversation
    choice = services.memory.choice(conversation)
    context = await preview(call, choice, as_if_asked=False)
    listening = "on" if conversation.listening_since else "off"
    sections = [
        f"Memory here is `{choice}`, with {counted(conversation.size, 'message')} stored. "
        f"Listening is {listening}.",
        _quotes(call, "Notes", context.notes),
    ]
    if context.summary:
        summary = "\n".join(literal(part.text, LONGEST_SUMMARY) for part in context.summary)
        sections.append(f"**Summary**\n{summary}")
    picture = None
    keeps_facts = choice.policy and choice.policy.layer == "facts"
    if keeps_facts and (facts := await known_facts(services.database, conversation)):
        sections.append(_facts(facts))
        if choice.type is graph.TYPE:
            from bot.graph_picture import draw_graph

            picture = File("graph.png", await asyncio.to_thread(draw_graph, facts))
    sections.append(_quotes(call, "Recent turns", context.recent))
    owed = await services.upkeep.owed(conversation, choice)
    if owed.calls:
        sections.append(f"Upkeep has {counted(owed.messages, 'message')} still to read.")
    if owed.set_aside:
        sections.append(
            f"Upkeep set aside {counted(owed.set_aside, 'message')} after the model kept failing "
            "on them. They are still stored and searchable."
        )
    return Answer("\n\n".join(filter(None, sections)), picture)


def _heading(title: str, listed: int, total: int) -> str:
    return f"**{title}**" + (f" (the latest {listed} of {total:,})" if total > listed else "")


def _quotes(call: Call, title: str, quotes: Sequence[Quote]) -> str:
    if not quotes:
        return ""
    latest = sorted(quotes, key=lambda quote: quote.message.position)[-LISTED_TURNS:]
    return f"{_heading(title, LISTED_TURNS, len(quotes))}\n{quoted(call.conversation, latest)}"


def _facts(facts: Sequence[Fact]) -> str:
    lines = [
        f"- **{literal(fact.subject)}** {literal(fact.relation)} {literal(fact.object)} "
        f"({literal(fact.said_by)}, {clock.day_of(fact.time)})"
        for fact in sorted(facts[:LISTED_FACTS], key=lambda fact: fact.subject.casefold())
    ]
    return "\n".join([_heading("Facts", LISTED_FACTS, len(facts)), *lines])


COMMAND = Command(CommandSpec("memory show", "Show what this channel's memory holds"), run)
