from adapters.commands import Answer, CommandSpec, Option
from bot.commands.command import CONFIRM, Command, CommandCall, Refusal, always
from bot.commands.forget import described, receipt
from bot.commands.parsing import whole_number
from bot.output.wording import counted, literal
from storage import clock, conversations
from storage.conversations import Conversation, Setting
from storage.messages.erasing import Selection

LONGEST_PERSONA = 4_000
LONGEST_RETENTION_DAYS = 36_500
RESETS = ("default", "off", "none", "0")


async def run(call: CommandCall) -> Answer | str:
    setter = _SETTERS.get(call.arguments["setting"].lower())
    if setter is None:
        raise Refusal(f"There is no such setting. Choose one of: {', '.join(_SETTERS)}.")
    value = call.arguments["value"]
    return await setter(call, None if value.lower() in RESETS else value)


async def _persona(call: CommandCall, persona: str | None) -> str:
    if persona and call.confirmed:  # That was only the persona's last word.
        persona += f" {call.arguments[CONFIRM.name]}"
    if len(persona or "") > LONGEST_PERSONA:
        raise Refusal(f"That persona is over {LONGEST_PERSONA:,} characters. Shorten it.")
    await _save(call, "persona", persona or "")
    if persona is None:
        return "This channel has the default persona again."
    return "The persona is set. `/memory set persona default` removes it."


async def _model(call: CommandCall, model: str | None) -> str:
    settings = call.services.settings
    allowed = sorted({settings.model, *settings.allowed_models})
    if model and model not in allowed:
        raise Refusal(
            f"Choose one of: {', '.join(map(literal, allowed))}. "
            "Whoever runs me can add more with BACKSCROLL_ALLOWED_MODELS."
        )
    await _save(call, "model", model or "")
    return f"This channel now uses {literal(model or settings.model)}."


async def _retention(call: CommandCall, value: str | None) -> Answer | str:
    if value is None:
        await _save(call, "retention_days", 0)
        return "Messages here are kept until someone erases them."
    number = value.lower().removesuffix("s").removesuffix("ay").removesuffix("d").strip()
    days = min(whole_number(number, "Retention, in days,"), LONGEST_RETENTION_DAYS)
    cutoff = clock.now() - days * clock.DAY
    if not call.confirmed:
        going = await call.services.forgetting.preview(call.conversation, Selection(before=cutoff))
        if going.latest:
            return call.ask_to_confirm(
                await described(call, going, f" older than {counted(days, 'day')}")
            )
    erased = await call.services.forgetting.expire(await _save(call, "retention_days", days))
    kept = f"Messages here are kept for {counted(days, 'day')}."
    return f"{kept} {receipt(erased)}" if any(erased) else kept


async def _share(call: CommandCall, _: str | None) -> str:
    value = call.arguments["value"].lower()
    if value not in ("off", "default", "on"):
        raise Refusal("Write `/memory set share off` or `/memory set share default`.")
    await _save(call, "shares", int(value != "off"))
    if value == "off":
        return "No answer elsewhere will draw on this channel."
    return "Where sharing is on, answers elsewhere may draw on this channel, for its readers only."


async def _save(call: CommandCall, setting: Setting, value: str | int) -> Conversation:
    """An empty value is a choice too, so a private thread can differ from its parent."""
    key = call.conversation.key
    return await call.services.database.write(conversations.configure, key, setting, value)


_SETTERS = {"persona": _persona, "model": _model, "retention": _retention, "share": _share}

COMMAND = Command(
    CommandSpec(
        "memory set",
        "Set this channel's persona, model, retention or share",
        (
            Option(
                "setting",
                "persona, model, retention or share",
                required=True,
                choices=tuple(_SETTERS),
            ),
            Option(
                "value", "A system prompt, a model, days to keep, or off; or default", required=True
            ),
            CONFIRM,
        ),
    ),
    run,
    needs_admin=always,
    who="admin",
)
