"""Benchmarks of erasing. docs/privacy.md has the commands and the figures."""
