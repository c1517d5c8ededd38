"""`backscroll run`, forked from a process that has its libraries loaded, to start in a moment."""

import multiprocessing
import os
import sys

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        *("bot.cli", "bot.cli.running", "bot.model.backend", "langchain_openai"),
        *("openai.resources.chat", "adapters.discord.platform", "adapters.slack.platform"),
    ]
)


def start(folder, env):
    process = _CONTEXT.Process(target=_run, args=(folder, env), daemon=True)
    process.start()
    return process


def _run(folder, env):
    from bot.cli import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    os.dup2(os.open("log.txt", os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
    sys.argv = ["backscroll", "run"]
    main()
