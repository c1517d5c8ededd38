from tests.dialogues.conftest import bot, discord, model, slack

__all__ = ["bot", "discord", "model", "slack"]
