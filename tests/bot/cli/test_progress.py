"""The progress line of a slow backup, restore or upgrade."""

import io
import sys
import threading
from argparse import Namespace

import pytest

from bot.cli import data, progress
from bot.config import load_config
from gentle_rain.database import files
from tests.process.host import WAIT_TIMEOUT


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.written = threading.Condition()

    def isatty(self):
        return True

    def write(self, text):
        with self.written:
            self.written.notify_all()
            return super().write(text)

    def wait_for_text(self, text):
        with self.written:
            assert self.written.wait_for(lambda: text in self.getvalue(), WAIT_TIMEOUT)


@pytest.fixture
def old_database(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RAIN_DATABASE", str(path := tmp_path / "rain.db"))
    monkeypatch.setenv("TERM", "xterm")
    files.migrate_database(path, files.load_migrations()[:5])
    return path


def use_terminal_with_slow_steps(monkeypatch):
    """Return a terminal on stderr. Each step blocks until the terminal has shown it."""
    terminal, callback_variable = Terminal(), files.progress_callback

    class BlockingCallbackVariable:
        def get(self):
            return lambda step: (callback_variable.get()(step), terminal.wait_for_text(step))

    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    monkeypatch.setattr(progress, "REFRESH_SECONDS", 0.01)
    monkeypatch.setattr(files, "progress_callback", BlockingCallbackVariable())
    return terminal


def test_slow_backup_shows_its_steps(old_database, tmp_path, monkeypatch):
    terminal = use_terminal_with_slow_steps(monkeypatch)
    data.backup_database(Namespace(file=tmp_path / "copy.db"))
    assert "Copying rain.db… " in terminal.getvalue()
    assert "Checking the copy of rain.db… " in terminal.getvalue()


async def test_slow_restore_shows_its_steps(old_database, tmp_path, monkeypatch):
    files.copy_database(old_database, backup := tmp_path / "[red]copy.db")
    terminal = use_terminal_with_slow_steps(monkeypatch)
    await data.restore_database(Namespace(file=backup))
    assert "Copying [red]copy.db… " in terminal.getvalue()
    assert "Upgrading rain.db… " in terminal.getvalue()


async def test_slow_upgrade_shows_its_steps(old_database, monkeypatch):
    terminal = use_terminal_with_slow_steps(monkeypatch)
    async with data.open_database(load_config()):
        assert "Upgrading rain.db… " in terminal.getvalue()


def test_show_progress_is_silent_before_the_delay(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setattr(progress, "DELAY_SECONDS", WAIT_TIMEOUT)
    with progress.show_progress("Copying"):
        pass
    assert terminal.getvalue() == ""


def test_show_progress_is_silent_without_a_terminal(monkeypatch, capsys):
    checked = threading.Event()
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", checked.set)
    with progress.show_progress("Copying"):
        assert checked.wait(WAIT_TIMEOUT)
    assert capsys.readouterr() == ("", "")
