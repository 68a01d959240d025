"""The lists, examples and links in the docs match the code."""

import argparse
import re
from pathlib import Path

import discord
import pytest

from bot import cogs
from bot.cli.main import build_parser
from bot.config import FIELDS_BY_VARIABLE
from bot.runtime.cooldowns import USES_PER_WINDOW
from gentle_rain.game.record import read_record, serialize_state

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
COMMANDS = {c.name: [p.name for p in c.parameters] for c in cogs.list_commands()}
EXAMPLE_COMMANDS = {"CONTRIBUTING.md": ["pile"]}


def find_table_rows(pattern):
    return re.findall(rf"(?m)^\| {pattern}", REFERENCE)


def test_reference_lists_every_slash_command_and_option():
    listed = {
        name: re.findall(r"\w+", cell)
        for name, cell in find_table_rows(r"`/rain (\w+)` \|([^|]*)\|")
    }
    assert listed == COMMANDS


def test_reference_lists_every_shell_command_and_flag():
    [commands] = [
        a.choices for a in build_parser()._actions if isinstance(a, argparse._SubParsersAction)
    ]
    flags = re.compile(r"--[\w-]+")
    listed = {
        name: set(flags.findall(rest))
        for name, rest in find_table_rows(r"`gentle-rain (\w+)([^`]*)`")
    }
    assert listed == {name: set(flags.findall(c.format_usage())) for name, c in commands.items()}


def test_reference_and_env_example_list_every_setting():
    assert find_table_rows(r"`([A-Z_]+)` \|") == list(FIELDS_BY_VARIABLE)
    assert re.findall(r"(?m)^#?([A-Z_]+)=", (ROOT / ".env.example").read_text()) == list(
        FIELDS_BY_VARIABLE
    )


def test_reference_cooldowns_match_code():
    listed = re.findall(r"(?m)^- (\d+): (.*)", REFERENCE.partition("### Cooldowns")[2])
    assert {use: int(n) for n, uses in listed for use in uses.split(", ")} == USES_PER_WINDOW


def test_example_record_replays_and_its_fields_are_listed():
    [example] = re.findall(r"(?s)```json\n(.*?)```", REFERENCE)
    assert re.findall(r"(?m)^- `([a-z]+)`", REFERENCE.partition("## Formats")[2]) == [
        "file",
        *serialize_state(read_record(example)),
        "moves",
        "costs",
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_names_only_existing_files_commands_and_settings(page):
    text = page.read_text(encoding="utf-8")
    prose = re.sub(r"(?s)```.*?```", "", text)
    links = re.findall(r"\]\((?!https?:)([^)#]+)", prose) + re.findall(r'src="([^"]+)"', text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    assert set(re.findall(r"`/rain (\w+)", text)) <= {
        *COMMANDS,
        *EXAMPLE_COMMANDS.get(page.name, ()),
    }
    assert set(re.findall(r"\bRAIN_[A-Z_]+", text)) <= set(FIELDS_BY_VARIABLE)


def test_checklist_quotes_existing_log_lines():
    checklist = (ROOT / "docs/discord.md").read_text(encoding="utf-8")
    last_cells = "".join(re.findall(r"(?m)^\| \d+ .*\| (.*) \|$", checklist))
    quoted = re.findall(r"`([^`=]+)[^`]*`", last_cells)
    files = [*(ROOT / "bot").rglob("*.py"), Path(discord.http.__file__)]
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    assert quoted and [log_text for log_text in quoted if log_text not in source] == []
