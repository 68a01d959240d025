"""The rule cases of data/games.jsonl, by name."""

import json
from pathlib import Path

from gentle_rain.game.record import read_record

CASES = {
    case["name"]: case
    for case in map(
        json.loads, (Path(__file__).parent / "data/games.jsonl").read_text().splitlines()
    )
}


def load_case_game(name):
    return read_record(json.dumps(CASES[name]["record"]))
