"""Turns a file's bytes into text or a picture, in bounded time and memory."""
