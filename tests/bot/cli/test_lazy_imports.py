"""Commands that need no Discord and draw nothing load neither discord.py nor Pillow."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from gentle_rain.database.files import load_migrations, migrate_database
from gentle_rain.game.record import record_json
from gentle_rain.game.rules import Game
from gentle_rain.game.tiles import DECK

ROOT = Path(__file__).parents[3]
SCRIPT = """
import sys
from bot.cli.main import main
exit_code = main(sys.argv[1:])
print(exit_code, [name for name in ("discord", "PIL") if name in sys.modules])
"""


@pytest.mark.parametrize(
    "command",
    [
        "status",
        "backup copy.db",
        "restore backup.db",
        "export 1 export.json",
        "forget 1 --yes",
        "replay --review record.json",
    ],
)
def test_offline_command_imports_neither_discord_nor_pillow(tmp_path, command):
    for name in ("gentle-rain.db", "backup.db"):
        migrate_database(tmp_path / name, load_migrations())
    record = record_json(Game.start(range(len(DECK))))
    (tmp_path / "record.json").write_text(json.dumps(record))
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT, *command.split()],
        cwd=tmp_path,
        env={"PATH": os.defpath, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert result.stdout.splitlines()[-1:] == ["0 []"], result.stderr
