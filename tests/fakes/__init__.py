PATIENCE = 90
"""Seconds that a test waits for what must happen. It is long, as a loaded machine is no fault."""
