"""Wiring, settings, the command line, the responder, commands and the model boundary."""
