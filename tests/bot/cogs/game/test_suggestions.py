"""Move suggestions: a seated player's off-turn click suggests a move, without a ping."""

import json
import re

import pytest

from tests.bot.simcord_driver import get_buttons, get_text
from tests.cases import load_case_game


def find_suggestion_line(message):
    return next((line for line in get_text(message).splitlines() if line.startswith("👉")), None)


async def wait_for_suggestion_line(driver):
    await driver.env.advance_time(2)  # the minimum interval between suggestion edits
    return find_suggestion_line(driver.game_message)


async def test_off_turn_click_only_adds_suggestion_to_game_message(driver):
    await driver.start_game(driver.willow, driver.reed, driver.fern)
    await driver.play_move(driver.willow)
    before, pings = driver.game_message, driver.get_pings()
    request_count = len(driver.env.http_requests)
    assert await driver.click_button("2", driver.fern) is None
    assert get_text(driver.game_message) == f"{get_text(before)}\n👉 2: Fern"
    assert (driver.get_public_messages(), driver.get_pings()) == ([before], pings)
    assert list(get_buttons(driver.game_message)) == [
        label.replace("2", "👉 2") for label in get_buttons(before)
    ]
    assert [a.url for a in driver.game_message.attachments] == [a.url for a in before.attachments]
    assert [request.method for request in driver.env.http_requests[request_count:]] == ["POST"]


async def test_suggestions_accumulate_update_and_clear_on_move(driver):
    await driver.start_game(driver.willow, driver.reed, driver.fern)
    await driver.click_button("2", driver.fern)
    await driver.click_button("2", driver.reed)
    assert await wait_for_suggestion_line(driver) == "👉 2: Fern, Reed"
    await driver.click_button("1", driver.reed)
    assert await wait_for_suggestion_line(driver) == "👉 1: Reed · 2: Fern"
    await driver.click_button("2", driver.willow)
    assert find_suggestion_line(driver.game_message) is None
    assert "Willow placed where Fern pointed" in get_text(driver.game_message)
    await driver.play_move(driver.reed)
    assert "pointed" not in get_text(driver.game_message)


async def test_blossom_suggestion_is_shown_and_credited(driver):
    await driver.start_game(driver.willow, case="perfect-21")
    await driver.play_case_moves("perfect-21", move_count=6)
    await driver.invoke_command("join", driver.reed)
    await driver.click_button("Purple", driver.reed)
    assert find_suggestion_line(driver.game_message) == "👉 Purple: Reed"
    await driver.click_button("Purple", driver.willow)
    assert "Willow chose the colour Reed pointed at" in get_text(driver.game_message)


async def test_typed_suggestion_is_described_after_restart(driver):
    await driver.start_game(driver.willow, driver.reed)
    await driver.invoke_command("play", driver.reed, move="2")
    assert find_suggestion_line(driver.game_message) == "👉 2: Reed"
    await driver.restart_bot()
    assert find_suggestion_line(await driver.invoke_command("play", driver.willow)) == "👉 2: Reed"


async def test_typed_private_move_keeps_public_suggestion(driver):
    await driver.start_game(driver.willow, driver.reed)
    await driver.invoke_command("start", driver.reed, who="private")
    await driver.click_button("1", driver.reed)
    await driver.click_button(
        "Your private lake", driver.reed, await driver.invoke_command("play", driver.reed, move="1")
    )
    assert "A lake of 2 tiles" in get_text(driver.get_last_ephemeral(driver.reed))
    assert find_suggestion_line(driver.game_message) == "👉 1: Reed"


async def test_suggestion_requires_seat_and_current_revision(driver):
    await driver.start_game(driver.willow, driver.reed)
    assert "Join" in get_buttons(await driver.click_button("1", driver.fern))
    await driver.invoke_command("join", driver.fern)
    old = driver.game_message
    await driver.play_move(driver.willow)
    old.id = driver.game_message.id
    assert await driver.click_stale_button("1", driver.fern, old) is not None
    assert (await driver.get_session()).suggestions == ()


async def test_suggestion_keeps_turn_timeout(driver):
    await driver.start_game(driver.willow, driver.reed)
    await driver.env.advance_time(290)
    assert await driver.click_button("1", driver.reed) is None
    await driver.env.advance_time(20)
    assert await driver.click_button("2", driver.reed) is None
    assert len((await driver.get_session()).moved_by) == 1
    assert "point" not in get_text(driver.game_message).replace("to point at", "")


async def test_confirmed_typed_move_replies_with_new_position(driver):
    await driver.invoke_command("preferences", driver.willow, confirm=True)
    await driver.start_game(driver.willow)
    preview = await driver.invoke_command("play", driver.willow, move="1")
    assert "The public lake" in get_text(preview)
    assert "A lake of 2 tiles" in get_text(
        await driver.click_button("Place here", driver.willow, preview)
    )


async def test_suggestion_escapes_member_name(driver):
    rogue = driver.add_member("rogue", nick="@everyone **x**")
    await driver.start_game(driver.willow, rogue)
    await driver.click_button("1", rogue)
    assert "@everyone" not in get_text(driver.game_message)
    assert r"\*\*" in find_suggestion_line(driver.game_message)


@pytest.mark.parametrize("removal", ["leave", "forget"])
async def test_suggestion_is_exported_and_deleted_on_leave_or_erasure(driver, removal):
    await driver.start_game(driver.willow, driver.reed)
    await driver.click_button("1", driver.reed)
    page = await driver.invoke_command("privacy", driver.reed)
    [file] = (await driver.click_button("Send my data", driver.reed, page)).attachments
    [game] = json.loads(driver.download_attachment(file))["servers"][0]["games"]
    spot = (await driver.get_session()).game.spots[0]
    assert game["pointers"] == [{"number": 1, "place": list(spot.cell)}]

    if removal == "leave":
        await driver.invoke_command("leave", driver.reed)
    else:
        page = await driver.invoke_command("privacy", driver.reed)
        prompt = await driver.click_button("Forget me", driver.reed, page)
        await driver.click_button("Yes, forget me", driver.reed, prompt)
    assert (await driver.get_session()).suggestions == ()
    assert find_suggestion_line(driver.game_message) is None


async def test_status_stays_short_and_look_closer_lists_blossom_spots(driver):
    await driver.start_game(driver.willow, driver.reed, driver.fern, case="perfect-21")
    blossom_spot_count = 0
    while "Look closer" in get_buttons(driver.game_message):
        session, text = await driver.get_session(), get_text(driver.game_message)
        _, *notes = text.splitlines()
        assert all(len(note) <= 52 for note in notes), notes
        if session.game.lake.blossoms:
            assert len(notes) == 1 and len(re.findall(r"\w[^ \n]*", text)) <= 16, text
        for spot in () if session.game.due else session.game.spots:
            if spot.lilies:
                blossom_spot_count += 1
                page = get_text(await driver.click_button("Look closer", driver.willow))
                assert re.search(rf"{spot.number} opens [^·]*{'/'.join(spot.lilies)}", page)
        await driver.play_move()
    assert blossom_spot_count >= 5


@pytest.mark.parametrize(
    ("command", "options", "expected_text"),
    [
        ("start", {"who": "private"}, "Only you see this lake, and its score."),
        ("daily", {}, "it still ranks"),
    ],
)
async def test_private_game_message_states_score_visibility(
    driver, command, options, expected_text
):
    game_message = await driver.invoke_command(command, driver.willow, **options)
    assert expected_text in get_text(game_message)


async def test_double_blossom_spot_and_wasteful_colour_are_reported(driver):
    game = load_case_game("order-matters")
    await driver.start_game(driver.willow, case="order-matters")
    await driver.play_case_moves("order-matters", move_count=len(game.moves) - 1)
    [spot] = [s for s in (await driver.get_session()).game.spots if s.cell == game.last_placed]
    assert f"✨ {spot.number} opens 2 blossoms: " in get_text(
        await driver.click_button("Look closer", driver.willow)
    )
    await driver.click_button(str(spot.number), driver.willow)
    page, warned = await driver.click_button("Look closer", driver.willow), []
    for label in list(get_buttons(page))[:-2]:
        page = await driver.click_button(label, driver.willow, page)
        warned.append("That leaves no colour for another hole." in get_text(page))
    assert set(warned) == {True, False}
