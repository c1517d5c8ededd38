"""The operator's settings. A new one is a field in `fields.py`."""

from bot.settings.fields import DEFAULT_MODEL, Settings, variable_name
from bot.settings.loading import SettingsError, load_settings
from bot.settings.values import find_zone

__all__ = [
    "DEFAULT_MODEL",
    "Settings",
    "SettingsError",
    "find_zone",
    "load_settings",
    "variable_name",
]
