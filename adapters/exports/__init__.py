"""Reads the history that Slack, DiscordChatExporter and Backscroll itself export."""
