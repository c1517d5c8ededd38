"""Reads the settings from the environment and then `.env`, and explains what is wrong."""

import os
from collections.abc import Iterator
from difflib import get_close_matches
from io import StringIO
from pathlib import Path

from dotenv.parser import parse_stream
from pydantic import (
    ValidationError,
)

from bot.settings.fields import PREFIX, Settings, variable_name

_PLAINER = {
    "int_parsing": "should be a whole number, in digits alone",
    "float_parsing": "should be a number, such as 0.5",
}


class SettingsError(Exception):
    """A line for each wrong setting, naming it and its fix. It never holds a value."""


def load_settings() -> Settings:
    _load_env_file(Path(".env"))
    problems = list(_unknown_names())
    try:
        settings = Settings()
    except ValidationError as error:
        problems += _explain(error)
    if problems:
        raise SettingsError("\n".join(dict.fromkeys(problems)))
    return settings


def _load_env_file(path: Path) -> None:
    """Into the environment, which is where LangChain looks for other providers' keys."""
    values = {}
    for entry in parse_stream(StringIO(_read_env_file(path))):
        # Skipping the line could leave a cap or an allow-list off.
        if entry.error:
            source, line = entry.original
            blank_lines = source.removesuffix(source.lstrip()).count("\n")
            raise SettingsError(
                f"{path}, line {line + blank_lines}: write it as NAME=value, closing any quotes."
            )
        if entry.key:
            values[entry.key] = entry.value
    for name, value in values.items():
        if value and not os.environ.get(name):
            os.environ[name] = value


def _read_env_file(path: Path) -> str:
    not_utf8 = SettingsError(f"{path} is not UTF-8 (it may be UTF-16). Save it as UTF-8.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, IsADirectoryError):  # Some name their virtual environment so.
        return ""
    except UnicodeError:
        raise not_utf8 from None
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from None
    if "\0" in text:
        raise not_utf8
    return text


def _unknown_names() -> Iterator[str]:
    known = {field.upper(): variable_name(field) for field in Settings.model_fields}
    for name, value in os.environ.items():
        bare = name.upper().removeprefix(PREFIX)
        # The test suite's own variables are inherited by the bots that it starts.
        if not value or bare == name.upper() or bare in known or bare.startswith("TEST_"):
            continue
        close = get_close_matches(bare, known, n=1)
        fix = f"Did you mean {known[close[0]]}?" if close else "Remove it."
        yield f"{name} is not a setting. {fix}"


def _explain(error: ValidationError) -> Iterator[str]:
    for problem in error.errors():
        reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if problem["loc"]:
            reason = _PLAINER.get(problem["type"], reason)
            yield f"{variable_name(str(problem['loc'][0]).lower())} {reason}."
        else:
            yield f"{reason}."
