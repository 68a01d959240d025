"""`gentle-rain replay`."""

import json
from pathlib import Path

import pytest

from bot.cli.main import main
from gentle_rain.game.record import read_record
from gentle_rain.game.review import review
from render.picture import draw_lake
from render.timelapse import draw_timelapse
from tests.cases import CASES, load_case_game


@pytest.fixture(autouse=True)
def records(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, case in CASES.items():
        Path(name).write_text(json.dumps(case["record"], indent=1))


def test_replay_json_prints_one_line_per_file(capsys):
    assert main(["replay", *CASES, "--json"]) == 0
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert lines == [{"file": name, **case["expect"]} for name, case in CASES.items()]


def test_replay_prints_score_and_lake(capsys):
    assert main(["replay", "rulebook-12"]) == 0
    assert capsys.readouterr().out.startswith("rulebook-12: over, score 12\nA lake of ")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_replay_reads_windows_encodings(capsys, encoding):
    Path("saved").write_text(Path("perfect-21").read_text(), encoding=encoding, newline="\r\n")
    assert main(["replay", "saved", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["score"] == 21


def test_replay_reports_invalid_move_and_checks_remaining_files(capsys):
    Path("bad").write_text(json.dumps(CASES["opening"]["record"] | {"moves": [{"place": [0, 1]}]}))
    assert main(["replay", "bad", "missing", "opening", "--json"]) == 1
    out, err = capsys.readouterr()
    assert json.loads(out)["file"] == "opening"
    assert err.splitlines() == [
        "gentle-rain: bad: move 1: tile 18 does not fit at [0, 1]",
        "gentle-rain: missing: can't be read (No such file or directory)",
    ]


def test_replay_picture_and_timelapse_match_renderer():
    assert main(["replay", "four-holes", "--picture", "a.jpg", "--timelapse", "a.webp"]) == 0
    assert Path("a.jpg").read_bytes() == draw_lake(load_case_game("four-holes"))
    assert Path("a.webp").read_bytes() == draw_timelapse(load_case_game("four-holes"))


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [
        (["opening", "discard", "--picture", "a.jpg"], "give one file"),
        (["opening", "--picture", "opening"], "exists and is not a .jpg file"),
        (["opening", "--picture", "no/a.jpg"], "can't be written"),
    ],
)
def test_replay_reports_why_picture_is_not_written(capsys, arguments, expected_error):
    assert main(["replay", *arguments]) == 1
    assert expected_error in capsys.readouterr().err
    assert read_record(Path("opening").read_text()) == load_case_game("opening")


def test_replay_guide_finishes_game_and_lists_all_moves(capsys):
    assert main(["replay", "four-holes", "--guide", "--json"]) == 0
    line, record = json.loads(capsys.readouterr().out), CASES["four-holes"]["record"]
    game = read_record(json.dumps(record | {"moves": line["moves"]}))
    assert line["moves"][:8] == record["moves"]
    assert (line["over"], game.over, game.score) == (True, True, line["score"])


def test_replay_review_prints_plain_text(capsys):
    assert main(["replay", "rain-ends", "opening", "--review"]) == 0
    finished, unplayed = capsys.readouterr().out.split("opening: ")
    game_review = review(load_case_game("rain-ends"))
    assert f"Your choices: −{game_review.cost:.1f}\n" in finished
    assert finished.count("Next time, ") == len(game_review.turning_points) == 3
    assert "**" not in finished
    assert "Expected now: " in unplayed


def test_replay_review_json_adds_cost_per_move(capsys):
    assert main(["replay", *CASES, "--review", "--json"]) == 0
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    for line, (name, case) in zip(lines, CASES.items(), strict=True):
        costs = line.pop("costs")
        assert line == {"file": name, **case["expect"]}
        assert len(costs) == len(case["record"]["moves"])
        assert all(cost >= 0 for cost in costs)


def test_replay_review_gives_guide_moves_zero_cost(capsys):
    assert main(["replay", "opening", "--guide", "--review", "--json"]) == 0
    line = json.loads(capsys.readouterr().out)
    assert line["costs"] == [0] * len(line["moves"])
