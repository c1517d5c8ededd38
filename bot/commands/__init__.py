"""The commands, declared once. A new one is a module here, and a line in `COMMANDS`.

Discord's command tree, Slack's manifest, the terminal's help and the reference page follow.
"""

from bot.commands import (
    ask,
    catchup,
    configure,
    everywhere,
    export,
    forget,
    listen,
    me,
    memory_type,
    optout,
    remember,
    search,
    share,
    show,
    timezone,
    usage,
    why,
)

COMMANDS = (
    memory_type.COMMAND,
    show.COMMAND,
    why.COMMAND,
    search.COMMAND,
    ask.COMMAND,
    remember.COMMAND,
    me.COMMAND,
    forget.COMMAND,
    optout.OPT_OUT,
    optout.OPT_IN,
    export.COMMAND,
    listen.LISTEN,
    listen.BACKFILL,
    everywhere.COMMAND,
    share.COMMAND,
    configure.COMMAND,
    timezone.COMMAND,
    usage.COMMAND,
    catchup.COMMAND,
)

SPECS = tuple(command.spec for command in COMMANDS)
