"""The summary layer: fixed segments of the log, rolled up, so that an erasure redoes little."""
