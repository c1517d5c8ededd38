"""How many true and invented facts survive the check, and whether corrections win."""
