from adapters.commands import CommandSpec, Option
from bot.answering.answerer import Answerer
from bot.answering.asker import load_asker
from bot.commands.command import Command, CommandCall
from bot.runtime.tasks import Tasks
from storage import clock
from storage.messages.appending import NewMessage
from storage.messages.questions import Question


class _Collected:
    """A command's answer is sent whole, so the stream is collected first."""

    def __init__(self, call: CommandCall) -> None:
        self.text = ""
        self.updates = Tasks()
        self._invocation = call.invocation

    def write(self, text: str) -> None:
        self.text += text

    def retract(self) -> None:
        self.text = ""

    def status(self, text: str) -> None:
        self.updates.start(lambda: self._invocation.progress(text))


async def run(call: CommandCall) -> str:
    await call.count_as_answer()
    author, home, text = call.author, call.conversation, call.arguments["question"]
    thread = call.invocation.place.thread
    asked = NewMessage("", clock.now(), author.id, author.name, "person", text, thread=thread)
    asker = await load_asker(call.services, call.platform, author, home.space)
    output = _Collected(call)
    await Answerer(
        call.services, Question(home.key, asked, False), call.scope, asker, output
    ).answer()
    # A late update would overwrite the answer.
    await output.updates.wind_up(grace_seconds=5)
    return output.text


COMMAND = Command(
    CommandSpec(
        "memory ask",
        "Get a private answer, which is not stored, from all that you may read",
        (Option("question", "What you want to know", required=True),),
    ),
    run,
)
