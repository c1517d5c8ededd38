from adapters.commands import CommandSpec
from bot.commands.command import Command, CommandCall
from bot.limits import access
from bot.limits.meter import Payer


async def run(call: CommandCall) -> str:
    meter = call.services.meter
    payer = Payer(
        call.conversation.key, "replies", access.limited_person(call.platform, call.author)
    )
    lines = ["Tokens spent today, since 00:00 UTC:"]
    for account in meter.accounts(payer):
        spent = await meter.spent_today(account.name)
        cap = f" of {account.cap:,}" if account.cap else ", no cap"
        lines.append(
            f"- {account.owner}: {sum(spent):,}{cap} "
            f"(replies {spent.replies:,}, upkeep {spent.upkeep:,})"
        )
    return "\n".join(lines)


COMMAND = Command(CommandSpec("memory usage", "Show the tokens spent today, against the caps"), run)
