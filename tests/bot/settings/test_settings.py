import os
import re
from pathlib import Path
from unittest.mock import patch

import pytest

from bot.settings import Settings, SettingsError, load_settings, variable_name

EXAMPLE = Path(__file__).parents[3] / ".env.example"


@pytest.fixture(autouse=True)
def env_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with patch.dict(os.environ, {"HOME": str(tmp_path)}, clear=True):
        yield tmp_path / ".env"


def problem(**variables):
    os.environ.update(variables)
    with pytest.raises(SettingsError) as caught:
        load_settings()
    return str(caught.value)


def test_defaults_are_limited_and_private(tmp_path):
    settings = load_settings()
    assert (settings.daily_tokens, settings.messages_per_minute) == (2_000_000, 10)
    assert (settings.monitor_port, settings.monitor_host) == (None, "127.0.0.1")
    assert Path(settings.database).is_relative_to(tmp_path)


def test_the_environment_wins_unless_it_is_empty(env_file):
    env_file.write_text("BACKSCROLL_MODEL=file\nDISCORD_TOKEN=file\nBACKSCROLL_CONTEXT_TOKENS=\n")
    os.environ.update(BACKSCROLL_MODEL="shell", DISCORD_TOKEN="", OPENAI_BASE_URL="")
    settings = load_settings()
    assert settings.model == "shell"
    assert settings.discord_token.get_secret_value() == "file"
    assert settings.context_tokens is settings.openai_base_url is None


def test_a_file_saved_on_windows_works_and_reaches_other_providers(env_file):
    env_file.write_bytes("BACKSCROLL_ADMINS=1, U2,\r\nGROQ_API_KEY=a${b}\r\n".encode("utf-8-sig"))
    assert load_settings().admins == {"1", "U2"}
    assert os.environ["GROQ_API_KEY"] == "a${b}"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_utf16_names_its_fix(env_file, encoding):
    env_file.write_text("DISCORD_TOKEN=abc\r\n", encoding=encoding)
    assert "Save it as UTF-8" in problem()


@pytest.mark.parametrize(
    "line", ["BACKSCROLL_DAILY_TOKENS: 5", "set BACKSCROLL_DAILY_TOKENS=5", 'A="hunter2']
)
def test_a_line_that_cannot_be_read_is_not_skipped(env_file, line):
    env_file.write_text(f"BACKSCROLL_MODEL=chat\n\n{line}\n")
    assert problem() == ".env, line 3: write it as NAME=value, closing any quotes."


def test_a_windows_path_is_kept_as_written_or_refused(env_file):
    env_file.write_text(r"BACKSCROLL_DATABASE=C:\new\bot.db")
    assert load_settings().database == r"C:\new\bot.db"
    env_file.write_text(r'BACKSCROLL_DATABASE="C:\new\bot.db"')
    assert "without double quotes" in problem(BACKSCROLL_DATABASE="")


def test_each_wrong_setting_gets_a_line_without_its_value():
    wrong = {
        "BACKSCROLL_DAILY_TOKENS": "hunter2",
        "BACKSCROLL_TEMPERATURE": "nan",
        "BACKSCROLL_LOG_FORMAT": "hunter2",
        "BACKSCROLL_DISCORD_SHARD_IDS": "a,hunter2",
        "BACKSCROLL_DISCORD_GATEWAY_URL": "https://hunter2.example",
        "BACKSCROLL_ADMINS": "@hunter2",
        "BACKSCROLL_ALLOWED_USERS": "1 hunter2",
        "OPENAI_BASE_URL": "hunter2:11434/v1",
        "OPENAI_API_KEY": "Bearer hunter2",
    }
    message = problem(**wrong)
    assert sorted(line.split()[0] for line in message.splitlines()) == sorted(wrong)
    assert "hunter2" not in message


def test_a_misspelt_name_is_reported():
    assert problem(BACKSCROLL_DAILY_TOKEN="5") == (
        "BACKSCROLL_DAILY_TOKEN is not a setting. Did you mean BACKSCROLL_DAILY_TOKENS?"
    )


def test_shards_must_be_inside_their_count():
    assert problem(BACKSCROLL_DISCORD_SHARD_IDS="0,2").startswith("BACKSCROLL_DISCORD_SHARD_COUNT")
    os.environ["BACKSCROLL_DISCORD_SHARD_COUNT"] = "3"
    assert load_settings().discord_shard_ids == {0, 2}


def test_the_database_may_start_at_home_or_be_a_secret_url(tmp_path):
    assert Settings(database="~/bot.db").database == str(tmp_path / "bot.db")
    settings = Settings(database="postgresql://me:hunter2@db/bot", discord_token="hunter2")
    assert settings.database == "postgresql://me:hunter2@db/bot"
    assert "hunter2" not in repr(settings)


def test_every_setting_is_described():
    assert all(field.description for field in Settings.model_fields.values())


def test_the_example_file_changes_nothing_and_names_real_settings(env_file):
    defaults = load_settings()
    env_file.write_text(EXAMPLE.read_text())
    assert load_settings() == defaults
    named = set(re.findall(r"BACKSCROLL_\w+", EXAMPLE.read_text()))
    assert named <= set(map(variable_name, Settings.model_fields))
