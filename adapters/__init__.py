"""Platform events in, as plain types; replies, markup and commands out; export files in."""
