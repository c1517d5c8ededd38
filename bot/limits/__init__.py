"""Who may use the bot, and how much they may spend."""
