"""Loads `BotConfig` from environment variables, which override `.env` in the working directory."""

import difflib
import json
import os
import re
import sys
from contextlib import suppress
from io import StringIO
from pathlib import Path
from typing import Annotated, Any, Literal

from dotenv.parser import parse_stream
from pydantic import BaseModel, BeforeValidator, Field, SecretStr, ValidationError

from bot.exits import ConfigError
from gentle_rain.database.backups import DEFAULT_DIRECTORY_NAME

DOTENV = Path(".env")
COPY_TOKEN_REMEDY = (
    "copy the token from the Bot page of https://discord.com/developers/applications (Reset Token)"
)
MAX_TEXT_BYTES = 256 * 1024
_OFF_VALUES = ("", "off", "false", "no", "0")
_LOG_LEVEL_ALIASES = {"TRACE": "DEBUG", "WARN": "WARNING", "CRITICAL": "ERROR", "FATAL": "ERROR"}
_QUOTES = "\"'“”‘’"


def parse_token(text: str) -> str:
    """Return the bot token in `text`, without quotes or a "Bot " prefix.

    Raise `ValueError` if the token is malformed. The error's text is a predicate, such as "is
    empty", so that the caller can prefix the source of `text`.
    """
    token = re.sub(r"(?i)^bot\s+", "", _strip_quotes(text)).strip(_QUOTES)
    if re.search(r"^[<\[({`]|[>\])}`]$", token):
        raise ValueError("has brackets or backticks around it, which are not part of a token")
    if not re.fullmatch(r"[A-Za-z0-9._-]+", token):
        raise ValueError("has characters that are invalid in a token" if token else "is empty")
    return token


def _strip_quotes(value: str) -> str:
    return value.strip().strip(_QUOTES).strip()


def _parse_file_path(text: str) -> str:
    """Return `text` with `~` expanded.

    Raise `ValueError` if SQLite would read `text` as an in-memory database or a URI, because games
    would be lost. Raise `ConfigError` if the file system encoding can't represent it.
    """
    if re.match(r"(?i):memory|file:|[a-z][a-z0-9+]+://", text):
        raise ValueError
    try:
        os.fsencode(text)
    except UnicodeError:
        raise ConfigError(
            "RAIN_DATABASE or RAIN_BACKUPS has characters that this machine's locale can't "
            "encode; set PYTHONUTF8=1 in the environment"
        ) from None
    return os.path.expanduser(text)  # noqa: PTH111 - Path's raises on an unknown user


def _parse_log_level(text: str) -> str:
    return _LOG_LEVEL_ALIASES.get(text.upper(), text.upper())


class BotConfig(BaseModel, frozen=True):
    """The host's settings.

    A field's alias is its environment variable. A field's description lists its valid values, and
    completes the error message "NAME must be ...".
    """

    token: SecretStr | None = Field(None, alias="DISCORD_TOKEN")
    token_file: Annotated[Path | None, BeforeValidator(os.path.expanduser)] = Field(
        None, alias="DISCORD_TOKEN_FILE", repr=False
    )
    database: Annotated[Path, BeforeValidator(_parse_file_path)] = Field(
        Path("gentle-rain.db"),
        alias="RAIN_DATABASE",
        description="a file's path, such as gentle-rain.db, and not :memory: or a URI; "
        "`gentle-rain demo` plays without keeping anything",
    )
    backup_setting: Annotated[str | None, BeforeValidator(_parse_file_path)] = Field(
        None, alias="RAIN_BACKUPS", description="the path of a directory, or off"
    )
    log_level: Annotated[
        Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(_parse_log_level)
    ] = Field(
        "INFO",
        alias="RAIN_LOG_LEVEL",
        description="info, warning or error, or debug for more detail",
    )
    metrics_port: int | None = Field(
        None, alias="RAIN_METRICS_PORT", ge=1, le=65535, description="a port from 1 to 65535"
    )
    metrics_host: str = Field("127.0.0.1", alias="RAIN_METRICS_HOST")
    proxy: SecretStr | None = Field(None, alias="HTTPS_PROXY")
    no_proxy: str = Field("", alias="NO_PROXY")
    certificates: Annotated[Path | None, BeforeValidator(os.path.expanduser)] = Field(
        None, alias="SSL_CERT_FILE"
    )

    @property
    def backups_enabled(self) -> bool:
        return self.backup_setting is None or self.backup_setting.lower() not in _OFF_VALUES

    @property
    def backup_directory(self) -> Path:
        """The directory for backups. With backups off, it may still contain earlier ones."""
        if self.backup_setting and self.backups_enabled:
            return Path(self.backup_setting)
        return self.database.parent / DEFAULT_DIRECTORY_NAME

    def require_token(self) -> str:
        """Return the bot token, or raise `ConfigError` if it is missing or malformed."""
        try:
            if self.token_file:
                # The path stays out of any message: it might be the token itself.
                return parse_token(read_text(self.token_file, "DISCORD_TOKEN_FILE"))
            if self.token:
                return parse_token(self.token.get_secret_value())
        except ValueError as error:
            name = "the text in DISCORD_TOKEN_FILE" if self.token_file else "DISCORD_TOKEN"
            raise ConfigError(f"{name} {error}; {get_token_remedy()}") from None
        dotenv_note = "" if DOTENV.is_file() else f", and there is no .env in {Path.cwd()}"
        remedy = (
            f"{dotenv_note}; `gentle-rain run` asks for it on a terminal, or {get_token_remedy()}"
        )
        raise ConfigError(f"DISCORD_TOKEN is not set{find_misplaced_token() or remedy}")


FIELDS_BY_VARIABLE = {field.alias or "": field for field in BotConfig.model_fields.values()}
_LOWERCASE_VARIABLES = ("https_proxy", "no_proxy")
_TOKEN_VARIABLES = ("DISCORD_TOKEN_FILE", "DISCORD_TOKEN")


def load_config() -> BotConfig:
    """Read `.env` and the environment, and raise `ConfigError` if a setting is invalid."""
    values: dict[str, Any] = {}
    for source in (_read_dotenv(DOTENV), os.environ):
        # Sorted, so that https_proxy overrides HTTPS_PROXY, as it does in other programs.
        for name, value in sorted(source.items()):
            name = name.upper() if name in _LOWERCASE_VARIABLES else name
            if name not in FIELDS_BY_VARIABLE:
                _check_spelling(name)
            elif stripped := _strip_quotes(value):
                _check_for_comment(name, stripped, in_file=source is not os.environ)
                if name == "DISCORD_TOKEN":  # also overrides a DISCORD_TOKEN_FILE from .env
                    values.pop("DISCORD_TOKEN_FILE", None)
                values[name] = stripped
            elif name == "RAIN_BACKUPS":
                values.setdefault(name, "off")
    try:
        return BotConfig.model_validate(values)
    except ValidationError as error:
        # The value stays out of the message: it might be a token on the wrong line.
        name = str(error.errors()[0]["loc"][0])
        raise ConfigError(f"{name} must be {FIELDS_BY_VARIABLE[name].description}") from None


def _check_spelling(name: str) -> None:
    """Raise `ConfigError` if `name` is a misspelt `RAIN_` setting, and warn if it is unknown.

    A misspelt RAIN_DATABASE would otherwise silently create an empty database.
    """
    if not name.startswith("RAIN_"):
        return
    if close_matches := difflib.get_close_matches(name, FIELDS_BY_VARIABLE, n=1, cutoff=0.75):
        raise ConfigError(f"{name} is not a setting; did you mean {close_matches[0]}?")
    print(
        f"gentle-rain: {name} is ignored; the settings are {', '.join(FIELDS_BY_VARIABLE)}",
        file=sys.stderr,
    )


def _check_for_comment(name: str, value: str, *, in_file: bool) -> None:
    """Raise `ConfigError` if `value` contains a `#` comment.

    Docker's --env-file and systemd leave comments in values, which would change a path.
    """
    quoted = in_file and " #" in value  # the parser strips " #" from an unquoted value
    if not quoted and re.search(r"(^|\s)#|#\s|\.\w+#", value):
        raise ConfigError(
            f"{name} has a comment (#) in its value; move the comment to a line of its own"
        )


def get_token_remedy() -> str:
    """Return instructions for replacing the token, which depend on where it was loaded from."""
    dotenv_values = {name: _strip_quotes(value) for name, value in _read_dotenv(DOTENV).items()}
    environment_values = {
        name: _strip_quotes(os.environ.get(name, "")) for name in _TOKEN_VARIABLES
    }
    used_variable = next(filter(environment_values.get, _TOKEN_VARIABLES), None)
    if used_variable and any(
        dotenv_values.get(name) and dotenv_values[name] != environment_values[name]
        for name in environment_values
    ):
        return (
            f"the environment's token was used, and not the one in .env, so unset {used_variable}"
        )
    if (environment_values if used_variable else dotenv_values).get("DISCORD_TOKEN_FILE"):
        return f"{COPY_TOKEN_REMEDY} into the file that DISCORD_TOKEN_FILE names"
    if used_variable:
        return (
            f"{COPY_TOKEN_REMEDY} into the environment's DISCORD_TOKEN, which Docker sets from .env"
        )
    return f"{COPY_TOKEN_REMEDY} into .env"


def find_misplaced_token() -> str | None:
    """Look for a bot token that was saved under the wrong file name or variable name.

    Return a hint to append to the error "DISCORD_TOKEN is not set", or None if no token is found.
    """
    for path in sorted({*Path().glob(".env?*"), *Path().glob("*.env"), *Path().glob("env*")}):
        with suppress(ConfigError):
            if _read_dotenv(path).get("DISCORD_TOKEN"):
                return f", because the token is in {path}; rename that file to .env"
    set_names = [
        name for name, value in (_read_dotenv(DOTENV) | os.environ).items() if _strip_quotes(value)
    ]
    close_matches = difflib.get_close_matches("DISCORD_TOKEN", set_names, n=1, cutoff=0.75)
    if names := close_matches + [
        name for name in set_names if name in ("TOKEN", "BOT_TOKEN", "RAIN_TOKEN")
    ]:
        return f", but {names[0]} is; if that is the bot's token, rename it to DISCORD_TOKEN"
    return None


def _read_dotenv(path: Path) -> dict[str, str]:
    """Return the variables in the dotenv file `path`, keyed by upper-case name.

    Return an empty dict if the file is missing. Raise `ConfigError` if it is unreadable or
    malformed.
    """
    # Mask backslashes: the parser would read those in a Windows path as escapes.
    text = read_text(path).replace("\\", "\0") if path.is_file() else ""
    values: dict[str, str] = {}
    for name, value, (source, line), is_malformed in parse_stream(StringIO(text, newline=None)):
        line += source.removesuffix(source.lstrip()).count("\n")  # blank lines above it
        if is_malformed or (name and value is None):
            raise ConfigError(f"{path} line {line} is not NAME=value; fix or remove it")
        if name and value is not None:
            name = name.upper()
            if (
                name in FIELDS_BY_VARIABLE
                and values.get(name)
                and not (value or os.environ.get(name))
            ):
                raise ConfigError(
                    f"{path} line {line} sets {name} again, to an empty value; remove that line"
                )
            values[name] = value.replace("\0", "\\")
    return values


def read_text(path: Path, name: str | None = None) -> str:
    """Return the text of the UTF-8 or UTF-16 file `path`, with or without a byte order mark.

    Raise `ConfigError` if the file is unreadable or larger than `MAX_TEXT_BYTES`. The error's text
    refers to the file as `name`, which defaults to `path`.
    """
    name = name or str(path)
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)  # a pipe has no st_size, and may never end
        if len(data) > MAX_TEXT_BYTES:
            raise ConfigError(f"{name}: is larger than the limit of {MAX_TEXT_BYTES >> 10} KiB")
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise ConfigError(f"{name}: can't be read ({error.strerror})") from None
    except UnicodeError:
        raise ConfigError(f"{name}: is not UTF-8 or UTF-16 text; save it as UTF-8") from None
