import json

import pytest

from gentle_rain.game.record import BadRecord, read_record
from tests.cases import CASES

OPENING = CASES["opening"]["record"]


@pytest.mark.parametrize(
    ("change", "expected_message"),
    [
        ({"version": 2}, "version 2 .* upgrade"),
        ({"version": True}, '"version" must be the number 1'),
        ({"order": [0] * 28}, "each tile from 0 to 27 once"),
        ({"order": "0,1"}, '"order" must be a list'),
        ({"moves": None}, '"moves" must be a list'),
        ({"moves": [{"place": [1, 0]}, {"place": [9, 9]}]}, r"move 2: .* not fit at \[9, 9\]"),
        ({"moves": [{"place": [1.5, 0]}]}, "move 1: a position is two whole numbers"),
        ({"moves": [{"bloom": [0, 0], "lily": "green"}]}, 'move 1: "lily" must be one of'),
        ({"moves": ["place"]}, "move 1: a move is"),
    ],
)
def test_read_record_names_invalid_field(change, expected_message):
    with pytest.raises(BadRecord, match=expected_message):
        read_record(json.dumps(OPENING | change))


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (" \n", "empty"),
        ('{"version": 1,\n', "not JSON at line 2"),
        ("[]", "a record is an object"),
        ("[" * 50_000, "nested too deeply"),
        ('{"moves": ' + "[" * 50_000 + "]" * 50_000 + "}", "nested too deeply"),
        ("1" * 5_000, "huge number"),
        ('{"moves": [], "moves": []}', '"moves" is given twice'),
    ],
    ids=["empty", "cut short", "a list", "deep", "deep and closed", "huge", "repeated key"],
)
def test_read_record_rejects_malformed_text(text, expected_message):
    with pytest.raises(BadRecord, match=expected_message):
        read_record(text)


def test_read_record_ignores_brackets_in_strings():
    assert read_record(json.dumps(OPENING | {"note": '"[' * 500})) == read_record(
        json.dumps(OPENING)
    )


def test_read_record_accepts_code_fence_and_whole_floats():
    saved = json.dumps(OPENING | {"version": 1.0, "moves": [{"place": [1.0, 0.0]}]})
    assert read_record(f"```json\n{saved}\n```\n").last_placed == (1, 0)
