from memory.periods import Period, find_period

__all__ = ["Period", "find_period"]
