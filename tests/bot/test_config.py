"""`load_config` with the encodings, syntaxes and mistakes that real `.env` files have."""

import os
from pathlib import Path

import pytest

from bot.config import FIELDS_BY_VARIABLE, get_token_remedy, load_config
from bot.exits import ConfigError

TOKEN = "MTIz.abc_d-e.fgh"
PLAIN = f"DISCORD_TOKEN={TOKEN}\nRAIN_DATABASE=étang.db\n"


@pytest.fixture(autouse=True)
def isolate_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in os.environ:
        if name.startswith(("RAIN_", "DISCORD_")) or name.upper() in FIELDS_BY_VARIABLE:
            monkeypatch.delenv(name)


def load_dotenv_content(content):
    Path(".env").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_config()


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        *(PLAIN.encode(e) for e in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        f"# mine\n\n  export DISCORD_TOKEN = '{TOKEN}'  # secret\nRAIN_DATABASE=\"étang.db\" ",
        f"DISCORD_TOKEN=Bot {TOKEN}\nrain_database=\u00a0étang.db # here",
        f"DISCORD_TOKEN=“Bot {TOKEN}”\nRAIN_DATABASE=étang.db\nRAIN_METRICS_PORT= # off\nOTHER=1",
    ],
)
def test_load_config_accepts_common_encodings_and_syntaxes(content):
    settings = load_dotenv_content(content)
    assert (settings.require_token(), settings.database) == (TOKEN, Path("étang.db"))
    assert settings.metrics_port is None
    assert TOKEN not in repr(settings)


@pytest.mark.parametrize("quote", ["", '"', "'"])
@pytest.mark.parametrize("path", [r"C:\Users\Jürgen\new\rain.db", r"\\nas\bots\rain.db"])
def test_load_config_keeps_backslashes_in_windows_path(quote, path):
    assert str(load_dotenv_content(f"RAIN_DATABASE={quote}{path}{quote}").database) == path


@pytest.mark.parametrize(
    ("line", "directory"), [("", "data/backups"), ("RAIN_BACKUPS=backups", "backups")]
)
def test_backup_directory_defaults_to_sibling_of_database(line, directory):
    settings = load_dotenv_content(f"RAIN_DATABASE=data/rain.db\n{line}")
    assert (settings.backups_enabled, settings.backup_directory) == (True, Path(directory))


@pytest.mark.parametrize("word", ["", "off", "False", "NO", "0", '""'])
def test_backups_setting_disables_backups(word):
    assert not load_dotenv_content(f"RAIN_BACKUPS={word}").backups_enabled


def test_environment_overrides_dotenv_unless_blank(monkeypatch):
    monkeypatch.setenv("RAIN_DATABASE", "other.db")
    monkeypatch.setenv("DISCORD_TOKEN", "")
    settings = load_dotenv_content(PLAIN)
    assert (settings.require_token(), settings.database) == (TOKEN, Path("other.db"))


@pytest.mark.parametrize(
    ("content", "expected_error"),
    [
        ("RAIN_DATABSE=x.db", "RAIN_DATABSE is not a setting; did you mean RAIN_DATABASE"),
        (f"DISCORD_TOKN={TOKEN}", "but DISCORD_TOKN is; .* rename it to DISCORD_TOKEN"),
        *(
            (
                f"DISCORD_TOKEN={delimiters[0]}{TOKEN}{delimiters[1]}",
                "has brackets or backticks around it",
            )
            for delimiters in ("<>", "[]", "{}", "()", "``")
        ),
        (f"{PLAIN}\nDISCORD_TOKEN=\n", "line 4 sets DISCORD_TOKEN again, to an empty value"),
        (f"{PLAIN}RAIN_DATABASE=", "line 3 sets RAIN_DATABASE again, to an empty value"),
        ("RAIN_DATABASE=rain.db# scores", "RAIN_DATABASE has a comment"),
        ("RAIN_DATABASE=rain.db#scores", "RAIN_DATABASE has a comment"),
        (f"DISCORD_TOKEN_FILE={TOKEN}", "DISCORD_TOKEN_FILE: can't be read"),
        (f"RAIN_METRICS_PORT={TOKEN}", "RAIN_METRICS_PORT must be a port"),
        ("RAIN_LOG_LEVEL=loud", "RAIN_LOG_LEVEL must be info"),
        (f"# mine\n\n{TOKEN}\n", "line 3 is not NAME=value"),
        (f'DISCORD_TOKEN="{TOKEN}\nRAIN_DATABASE=x', "line 1 is not NAME=value"),
        (f"DISCORD_TOKEN={TOKEN[:5]} {TOKEN[5:]}", "DISCORD_TOKEN has characters"),
        ("DISCORD_TOKEN=", "DISCORD_TOKEN is not set"),
        (PLAIN.encode("cp1252"), ".env: is not UTF-8 or UTF-16 text; save it as UTF-8"),
        pytest.param("#" * 300_000, "larger than the limit of 256 KiB", id="huge"),
    ],
)
def test_config_error_names_cause_and_omits_token(content, expected_error):
    with pytest.raises(ConfigError, match=expected_error) as exc_info:
        load_dotenv_content(content).require_token()
    assert TOKEN not in str(exc_info.value)


def test_unknown_rain_variable_is_reported_and_ignored(monkeypatch, capsys):
    monkeypatch.setenv("RAIN_COLOUR", "blue")
    assert load_dotenv_content(PLAIN).require_token() == TOKEN
    assert "RAIN_COLOUR is ignored" in capsys.readouterr().err


@pytest.mark.parametrize(
    "name",
    [":memory:", '":MEMORY:"', "file::memory:?cache=shared", "file:rain.db", "sqlite:///rain.db"],
)
def test_database_setting_rejects_memory_and_uri(name):
    with pytest.raises(ConfigError, match="RAIN_DATABASE must be a file's path"):
        load_dotenv_content(f"RAIN_DATABASE={name}")


@pytest.mark.parametrize("name", ["C://rain/rain.db", "memory.db", "files/rain.db"])
def test_database_setting_accepts_path_that_resembles_uri(name):
    assert load_dotenv_content(f"RAIN_DATABASE={name}").database == Path(name)


def test_proxy_is_read_from_dotenv_and_in_either_case(monkeypatch):
    content = "HTTP_PROXY=other:1\nhttps_proxy=me:secret@file:1"
    assert load_dotenv_content(content).proxy.get_secret_value() == "me:secret@file:1"
    assert "secret@" not in repr(load_dotenv_content(content))
    monkeypatch.setenv("HTTPS_PROXY", "upper:1")
    assert load_dotenv_content(content).proxy.get_secret_value() == "upper:1"
    monkeypatch.setenv("https_proxy", "lower:1")
    assert load_dotenv_content(content).proxy.get_secret_value() == "lower:1"


@pytest.mark.parametrize(
    ("name", "content", "expected_error"),
    [
        (".env.txt", PLAIN, "the token is in .env.txt; rename"),
        (".env.example", PLAIN, "the token is in .env.example; rename"),
        ("env", PLAIN, "the token is in env; rename"),
        (".env", f"TOKEN={TOKEN}", "but TOKEN is; .* rename it to DISCORD_TOKEN"),
        (".env.example", "DISCORD_TOKEN=", "there is no .env in "),
        (".env.png", "\0\1\2", "there is no .env in "),
    ],
)
def test_require_token_reports_misplaced_token(name, content, expected_error):
    Path(name).write_text(content, encoding="utf-8")
    with pytest.raises(ConfigError, match=expected_error) as exc_info:
        load_config().require_token()
    assert TOKEN not in str(exc_info.value)


@pytest.mark.parametrize(
    "other",
    ["DISCORD_TOKEN_DEV=a.b.c", "DISCORD_TOKEN_OLD=a.b.c", "DISCORD_BOT_TOKEN=", "NOPROXY=x"],
)
def test_require_token_ignores_similar_variables_when_token_is_set(other):
    assert load_dotenv_content(f"{PLAIN}{other}").require_token() == TOKEN


@pytest.mark.parametrize(
    "name", ["RAIN_DATABASE", "RAIN_BACKUPS", "SSL_CERT_FILE", "DISCORD_TOKEN"]
)
@pytest.mark.parametrize("value", ["gentle-rain.db # scores", "data\t#mine", "# none"])
def test_load_config_rejects_comment_in_environment_value(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(ConfigError, match=f"{name} has a comment"):
        load_config()


@pytest.mark.parametrize("path", ['"bot #2/rain.db"', "C#/rain.db"])
def test_load_config_accepts_number_sign_in_path(path):
    assert load_dotenv_content(f"RAIN_DATABASE={path}").database == Path(path.strip('"'))


def test_token_file_is_read_unless_environment_sets_token(monkeypatch):
    Path("secret").write_text("from.the.file\n")
    assert (
        load_dotenv_content("DISCORD_TOKEN=\nDISCORD_TOKEN_FILE=secret").require_token()
        == "from.the.file"
    )
    assert "into the file that DISCORD_TOKEN_FILE names" in get_token_remedy()
    monkeypatch.setenv("DISCORD_TOKEN", "from.the.shell")
    assert load_config().require_token() == "from.the.shell"
    monkeypatch.delenv("DISCORD_TOKEN")
    monkeypatch.setenv("DISCORD_TOKEN_FILE", "secret")
    assert load_dotenv_content(PLAIN).require_token() == "from.the.file"
    assert get_token_remedy().endswith("so unset DISCORD_TOKEN_FILE")
    Path("secret").write_text("\n")
    with pytest.raises(ConfigError, match="the text in DISCORD_TOKEN_FILE is empty"):
        load_dotenv_content("").require_token()


@pytest.mark.parametrize("content", ["", PLAIN])
def test_token_remedy_names_environment_when_token_is_exported(monkeypatch, content):
    monkeypatch.setenv("DISCORD_TOKEN", TOKEN)
    load_dotenv_content(content)
    assert "into the environment's DISCORD_TOKEN" in get_token_remedy()
