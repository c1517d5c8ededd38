"""The running process: wiring, serving, background tasks, logs and monitoring."""
