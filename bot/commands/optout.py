from adapters.commands import Answer, CommandSpec
from bot.commands.command import CONFIRM, Command, CommandCall
from bot.commands.forget import described, receipt


async def opt_out(call: CommandCall) -> Answer | str:
    services, person_id, reach = call.services, call.author.id, _reach(call)
    if not call.confirmed:
        going = await services.forgetting.preview_opt_out(call.conversation, person_id)
        if going.latest:
            erases = await described(call, going, f" of yours {reach}")
            return call.ask_to_confirm(f"{erases} I would also stop storing what you say.")
    erased = await services.forgetting.opt_out(call.address, person_id)
    return (
        f"You have opted out {reach}: I still answer you, but store nothing that you say. "
        f"`/memory optin` turns storing back on.\n{receipt(erased)}"
    )


def _reach(call: CommandCall) -> str:
    match call.conversation.space.split(":"):
        case ["discord", "@me", _]:
            return "in direct messages (each server has its own opt-out)"
        case ["slack", _]:
            return "in this workspace"
        case ["terminal", *_]:
            return "in the terminal"
    return "in this server"


async def opt_in(call: CommandCall) -> str:
    if await call.services.forgetting.opt_in(call.address, call.author.id):
        return "You have opted in. I will remember what you say from now on."
    return "You had not opted out, so nothing changes."


OPT_OUT = Command(
    CommandSpec(
        "memory optout",
        "Erase your messages across this server or workspace, and stop storing them",
        (CONFIRM,),
    ),
    opt_out,
    access="data subject",
)
OPT_IN = Command(
    CommandSpec("memory optin", "Let the bot store your messages again"),
    opt_in,
    access="data subject",
)
