"""`find_unbounded_scans`, with which the `driver` fixture detects reads of other scopes' rows."""

import pytest

from tests.query_plans import find_unbounded_scans, record_interaction_statements


@pytest.mark.parametrize(
    ("sql", "is_unbounded"),
    [
        ("SELECT * FROM games WHERE hinted", True),
        ("SELECT * FROM games AS own WHERE status = 'open' AND who = 'anyone'", True),
        ("SELECT * FROM games WHERE round_id = 1", True),
        ("SELECT * FROM games WHERE id > 5", True),
        ("SELECT * FROM games JOIN seats ON away = turn_position WHERE id = 1", True),
        ("SELECT * FROM games WHERE round_id = 1 AND community_id = 2", False),
        ("SELECT * FROM identities CROSS JOIN seats USING (player_id) WHERE user_id = 1", False),
    ],
)
def test_find_unbounded_scans_detects_cross_scope_reads(database, tmp_path, sql, is_unbounded):
    assert bool(find_unbounded_scans(tmp_path / "rain.db", {sql: ()})) == is_unbounded


async def test_games_review_and_erasure_run_no_unbounded_scans(driver, monkeypatch, tmp_path):
    willow = driver.willow
    await driver.start_game(willow, who="anyone")
    await driver.play_move(willow)
    statements = record_interaction_statements(monkeypatch)
    await driver.invoke_command("games", willow)
    await driver.invoke_command("review", willow)
    prompt = await driver.click_button(
        "Forget me", willow, await driver.invoke_command("privacy", willow)
    )
    await driver.click_button("Yes, forget me", willow, prompt)
    assert any(sql.startswith("DELETE FROM identities") for sql in statements)
    assert find_unbounded_scans(tmp_path / "rain.db", statements) == {}
