"""Times the installed bot against fake platforms and a fake model, beside a bot with no memory."""
