"""Gathers what goes with a question, and writes it as the prompt that a model is sent."""
