import asyncio
from collections import defaultdict
from collections.abc import Sequence
from datetime import tzinfo

from adapters.commands import Answer, CommandSpec, File
from bot.commands.command import Command, CommandCall
from bot.commands.preview import preview
from bot.output.wording import counted, literal, quoted
from memory.context import Quote
from memory.facts import Fact, known_facts
from memory.types import graph
from memory.types.base import Choice
from storage import clock

LISTED_TURNS = 10
LISTED_NOTES = 20
MOST_FACTS = 200
LONGEST_FACTS = 7_000
LONGEST_SUMMARY = 4_000


async def run(call: CommandCall) -> Answer:
    call.require_history()
    services, conversation = call.services, call.conversation
    choice = services.memory.choice(conversation)
    context = await preview(call, choice, as_if_asked=False)
    sections = [
        await _status(call, choice),
        await _quotes(call, "Notes", context.notes, LISTED_NOTES),
    ]
    if context.summary:
        summary = "\n".join(literal(part.text, LONGEST_SUMMARY) for part in context.summary)
        sections.append(f"**Summary**\n{summary}")
    picture = None
    keeps_facts = choice.policy and choice.policy.layer == "facts"
    if keeps_facts and (facts := await known_facts(services.database, conversation)):
        shown, zone = facts[:MOST_FACTS], await call.zone()
        while len(listing := _by_subject(shown, zone)) > LONGEST_FACTS:
            shown = shown[: len(shown) * 9 // 10]
        sections.append(f"{_heading('Facts', len(shown), len(facts))}\n{listing}")
        if choice.type is graph.TYPE:
            from bot.output.graph_picture import draw_graph

            picture = File("graph.png", await asyncio.to_thread(draw_graph, shown))
    sections.append(await _quotes(call, "Recent turns", context.recent, LISTED_TURNS))
    return Answer("\n\n".join(filter(None, sections)), picture)


async def _status(call: CommandCall, choice: Choice) -> str:
    conversation = call.conversation
    lines = [f"Memory here is `{choice}`, with {counted(conversation.size, 'message')} stored."]
    if conversation.listening_since:
        lines.append("Listening is on: I store every message here.")
    elif not call.invocation.place.direct:
        lines.append("Listening is off: I store only what is said to me.")
    if conversation.server_shares:
        lines.append(
            "Sharing is on: answers may draw on other channels that their readers may read."
        )
    if not conversation.shares:
        lines.append("This channel is never a source for others.")
    if conversation.retention_days:
        lines.append(f"Messages are kept for {counted(conversation.retention_days, 'day')}.")
    if conversation.model:
        lines.append(f"Model: {literal((await call.services.model_for(conversation)).name)}")
    if conversation.persona:
        lines.append(f"Persona: {literal(conversation.persona)}")
    owed = await call.services.upkeep.owed(conversation, choice)
    if owed.calls:
        lines.append(f"Upkeep has {counted(owed.messages, 'message')} still to read.")
    if owed.set_aside:
        lines.append(
            f"Upkeep set aside {counted(owed.set_aside, 'message')} that the model failed on. "
            f"Nothing is lost. An admin can have it try again with `/memory-type {choice}`."
        )
    return "\n".join(lines)


def _heading(title: str, listed: int, total: int) -> str:
    return f"**{title}**" + (f" (the latest {listed} of {total:,})" if total > listed else "")


async def _quotes(call: CommandCall, title: str, quotes: Sequence[Quote], most: int) -> str:
    if not quotes:
        return ""
    latest = sorted(quotes, key=lambda quote: quote.message.position)[-most:]
    return f"{_heading(title, most, len(quotes))}\n{quoted(call.scope, latest, await call.zone())}"


def _by_subject(facts: Sequence[Fact], zone: tzinfo) -> str:
    """A line for each subject. What one person said of it on one day shares a source."""
    subjects: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for fact in sorted(facts, key=lambda fact: fact.subject.casefold()):
        source = f"{literal(fact.said_by)}, {clock.day_of(fact.time, zone)}"
        subjects[fact.subject][source].append(literal(f"{fact.relation} {fact.object}"))
    return "\n".join(
        f"- **{literal(subject)}** "
        + "; ".join(f"{', '.join(said)} ({source})" for source, said in sources.items())
        for subject, sources in subjects.items()
    )


COMMAND = Command(CommandSpec("memory show", "Show what this channel's memory holds"), run)
