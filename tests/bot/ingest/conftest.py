from tests.trust.conftest import bot, discord, handled, model, slack  # noqa: F401
