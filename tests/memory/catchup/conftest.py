from tests.memory.upkeep.conftest import channel, no_crash_in_the_background

__all__ = ["channel", "no_crash_in_the_background"]
