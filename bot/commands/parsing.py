"""Reads a typed command line against the commands' specs."""

from collections.abc import Sequence

from adapters.commands import CommandSpec, command_list
from bot.commands.command import Arguments, Command, Refusal

LONGEST_LINE = 6_000
MOST_DIGITS = 7


def parse(line: str, commands: Sequence[Command]) -> tuple[Command, Arguments]:
    if len(line) > LONGEST_LINE:
        raise Refusal(f"That command is over {LONGEST_LINE:,} characters. Shorten it.")
    for command in commands:
        name = f"/{command.spec.name}".split()
        words = line.split(maxsplit=len(name))
        if [word.lower() for word in words[: len(name)]] == name:
            return command, _arguments(command.spec, "".join(words[len(name) :]).strip())
    listing = command_list([command.spec for command in commands])
    raise Refusal(f"These are the commands:\n{listing}")


def _arguments(spec: CommandSpec, rest: str) -> Arguments:
    """Each option takes a word, but the last takes all that is left. Flags come off the end."""
    arguments = {}
    for flag in (option for option in spec.options if option.kind == "flag"):
        *before, last = rest.rsplit(maxsplit=1) or [""]
        if last.lower() == flag.name:
            arguments[flag.name], rest = last, "".join(before)
    options = [option for option in spec.options if option.kind != "flag"]
    values = rest.split(maxsplit=max(len(options) - 1, 0))
    if len(values) > len(options) or any(option.required for option in options[len(values) :]):
        hints = (f"\n- {option.name.capitalize()}: {option.description}" for option in options)
        raise Refusal(f"Write it as `{spec.usage}`.{''.join(hints)}")
    for option, value in zip(options, values, strict=False):
        arguments[option.name] = (
            str(whole_number(value, option.name.upper())) if option.kind == "number" else value
        )
    return arguments


def whole_number(text: str, name: str) -> int:
    first, *groups = text.split(",")
    digits = first + "".join(groups)
    well_formed = digits.isdecimal() and all(len(group) == 3 for group in groups)
    if not (well_formed and len(digits) <= MOST_DIGITS and int(digits) > 0):
        raise Refusal(f"{name} should be a whole number from 1 to {10**MOST_DIGITS - 1:,}.")
    return int(digits)
