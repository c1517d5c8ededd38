"""Tab completion of commands."""

from collections.abc import Iterator, Sequence

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from adapters.commands import CommandSpec


class CommandCompleter(Completer):
    def __init__(self, commands: Sequence[CommandSpec]) -> None:
        self._commands = commands

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterator[Completion]:
        line = document.text_before_cursor.lower()
        if not line.startswith("/"):
            return
        *typed, partial = line.split(" ")
        offers = dict(offer for spec in self._commands for offer in _next_words(spec, typed))
        for word, description in offers.items():
            if word.startswith(partial):
                yield Completion(word, -len(partial), display_meta=description)


def _next_words(command: CommandSpec, typed: list[str]) -> Iterator[tuple[str, str]]:
    """Each word that could come next in this command, with its description."""
    name = f"/{command.name}".split()
    if typed[: len(name)] != name[: len(typed)]:
        return
    position = len(typed) - len(name)
    if position < 0:
        yield name[position], command.description if position == -1 else ""
    elif position < len(command.options):
        option = command.options[position]
        for word in (option.name,) if option.kind == "flag" else option.choices:
            yield word, option.description
