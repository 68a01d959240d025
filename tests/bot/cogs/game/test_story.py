"""The game message's status text: whose turn it is, move suggestions, and who did what."""

from dataclasses import replace
from random import Random

import pytest

from bot.cogs.game import status
from bot.locales.catalogues import get_localizer
from bot.locales.names import format_choice_label
from bot.messaging.plan import UpdatePlan
from gentle_rain.game.players import create_greedy_player, shuffle_deck
from gentle_rain.game.rules import Bloom, Game, Place
from gentle_rain.sessions import turns
from gentle_rain.sessions.models import Confirmed, get_move_choice
from render.picture import draw_lake
from tests.bot.simcord_driver import get_buttons, get_text, is_game_over_message
from tests.cases import load_case_game


async def test_status_lines_stay_short_with_twelve_long_names(driver):
    names = [f"[Night Owls] Wanderer number {number}" for number in range(12)]
    await driver.start_game(
        *(driver.add_member(f"member{n}", nick) for n, nick in enumerate(names))
    )
    for _ in range(6):
        await driver.play_move()
    session = await driver.get_session()
    turn_line, event_line = get_text(driver.game_message).splitlines()[:2]
    blossom_count = len(session.game.lake.blossoms)
    assert turn_line.endswith(
        f"**'s turn · {blossom_count} of 8 blossoms · {session.game.pile} tiles left"
    )
    assert event_line.startswith("-# Wanderer…er 5 ") and len(event_line) < 70


async def test_status_reports_discard_and_last_tile_together(driver):
    await driver.start_game(driver.willow, driver.reed)
    session, rng = await driver.get_session(), Random(859)  # its last draw follows a discard
    game = Game.replay(shuffle_deck(rng), ())
    while game.pile:
        before, game = game, game.play(move := create_greedy_player(rng)(game))
    reed = session.get_player(driver.reed.id).id
    session = replace(session, game=before, moved_by=(reed,) * len(before.moves))
    later = driver.env.now() + session.config.turn_timeout
    session = turns.play_move(
        session, reed, get_move_choice(before, move), later, Confirmed.KEEP_PLAYING
    )
    turn_line, event_line = status.format_status(
        get_localizer("en"), session, later, UpdatePlan()
    ).splitlines()[:2]
    assert turn_line == "Anyone can place this tile · Last tile"
    assert "Reed " in event_line and "put aside" in event_line


async def test_status_names_blossom_opener_and_gap_maker(driver):
    members = driver.willow, driver.reed, driver.fern
    await driver.start_game(*members, case="perfect-21")
    moves, game_id = load_case_game("perfect-21").moves, (await driver.get_session()).id
    placed_cells = [move.cell for move in moves if isinstance(move, Place)]
    named_both = 0
    for index, move in enumerate(moves):
        if len((await driver.bot.session_finder.get_session(game_id)).moved_by) == index:
            await driver.play_move(move=move)
        if isinstance(move, Bloom):
            x, y = move.hole
            square = [
                n for n, (a, b) in enumerate(placed_cells) if a - x in (0, 1) and b - y in (0, 1)
            ]
            maker, opener = (members[number % 3].name for number in square[-2:])
            if is_game_over_message(driver.game_message):
                continue
            event_line = get_text(driver.game_message).splitlines()[1]
            assert f"{opener} opened" in event_line and move.lily in event_line
            assert maker == opener or f"thanks to {maker}" in event_line
            named_both += maker != opener
    assert named_both


async def test_image_and_description_show_tiles_since_last_turn(driver):
    await driver.start_game(driver.willow, driver.reed, driver.fern)
    for _ in range(3):
        await driver.play_move()
    game = (await driver.get_session()).game
    image_bytes = driver.download_attachment(driver.game_message.attachments[0])
    assert image_bytes == draw_lake(game, recent=2) != draw_lake(game)
    described = get_text(await driver.invoke_command("play", driver.willow)).splitlines()
    assert [line.split()[0] for line in described if " laid a tile: " in line] == ["Reed", "Fern"]


async def test_move_suggestion_marks_button_and_is_confirmed_ephemerally(driver):
    willow, reed, fern = driver.willow, driver.reed, driver.fern
    await driver.start_game(willow, reed, fern, case="opening")
    assert "You are pointing at **1**, for Willow" in get_text(
        await driver.invoke_command("play", reed, move="1")
    )
    page = await driver.click_button("2", fern, await driver.click_button("Look closer", fern))
    assert "You are pointing at **2**" in get_text(
        await driver.click_button("Point here", fern, page)
    )
    for message in (driver.game_message, await driver.click_button("Look closer", willow)):
        assert list(get_buttons(message))[:2] == ["👉 1", "👉 2"]
        assert "👉 1: Reed · 2: Fern" in get_text(message)
    assert await driver.click_button("👉 2", willow) is None
    assert not any("👉" in label for label in get_buttons(driver.game_message))


@pytest.mark.parametrize("move_count", [0, 6, -2], ids=["a tile", "a colour", "the last move"])
async def test_double_click_is_ignored_only_for_the_mover(driver, move_count):
    await driver.start_game(driver.willow, case="perfect-21")
    moves = load_case_game("perfect-21").moves
    await driver.play_case_moves("perfect-21", move_count=move_count)
    session, game_message = await driver.get_session(), driver.game_message
    choice = get_move_choice(session.game, moves[len(session.moved_by)])
    label = format_choice_label(get_localizer("en"), choice)
    await driver.click_button(label, driver.willow)
    after = await driver.bot.session_finder.get_session(session.id)
    assert await driver.click_stale_button(label, driver.willow, game_message) is None
    assert await driver.bot.session_finder.get_session(session.id) == after
    assert await driver.click_stale_button(label, driver.reed, game_message), (
        "for anyone else it is an old button"
    )


async def test_join_hinted_game_requires_confirmation(driver):
    await driver.start_game(driver.willow)
    session = await driver.get_session()
    await driver.bot.session_service.take_hint(
        driver.make_invoker(driver.willow), session.ref, confirmed=True
    )
    prompt = await driver.click_button("Join", driver.reed)
    assert "won't be on any leaderboard" in get_text(prompt)
    assert len((await driver.get_session()).turn_order.seats) == 1
    assert "You have a seat" in get_text(
        await driver.click_button("Join anyway", driver.reed, prompt)
    )
    assert "Not ranked: a hint was taken" in get_text(driver.game_message).splitlines()[1]


async def test_displaced_solo_game_continues_only_in_private(driver):
    await driver.start_game(driver.willow, who="solo")
    await driver.play_move()
    old = driver.game_message
    await driver.env.advance_time(1800)
    await driver.invoke_command("start", driver.reed)
    notice, new = driver.get_public_messages()
    assert "Willow can continue it in private" in get_text(notice) and not notice.attachments
    assert "Anyone can place this tile" in get_text(new)
    assert not (await driver.click_button("Continue", driver.reed, notice)).attachments
    await driver.click_stale_button("1", driver.willow, old)
    assert (await driver.click_button("Continue", driver.willow, notice)).attachments
    assert [get_text(message) for message in driver.get_public_messages()] == [
        get_text(notice),
        get_text(new),
    ]


async def test_end_error_names_player_who_inherited_permission(driver):
    await driver.start_game(driver.willow, driver.reed)
    await driver.invoke_command("leave", driver.willow)
    assert "Ask Reed or a moderator" in get_text(await driver.invoke_command("end", driver.fern))


async def test_end_offers_replacement_for_abandoned_game(driver):
    await driver.start_game(driver.willow, driver.reed)
    for member in (driver.willow, driver.reed):
        await driver.play_move(member)
        await driver.invoke_command("leave", member)
    await driver.env.advance_time(1800)
    await driver.click_button(
        "Start a new lake", driver.fern, await driver.invoke_command("end", driver.fern)
    )
    assert (await driver.get_session()).current_player.name == "Fern"


async def test_duplicate_name_suffix_stays_with_later_joiner(driver):
    veteran, seated = driver.add_member("veteran", "Sam"), driver.add_member("seated", "Sam")
    await driver.invoke_command("start", veteran, who="private")
    await driver.start_game(seated, veteran)
    assert get_text(driver.game_message).startswith("**Sam**'s turn")
    assert r"Next: Sam \(2\)" in get_text(await driver.click_button("More", seated))
    await driver.play_move()
    await driver.invoke_command("leave", seated)
    await driver.play_move(veteran)
    assert r"Sam \(2\) planted a bud" in get_text(driver.game_message)
    await driver.finish_game()
    assert r"Played by Sam and Sam \(2\)" in get_text(driver.game_message)


async def test_play_together_skips_hinted_game(driver):
    await driver.start_game(driver.willow)
    await driver.bot.session_service.take_hint(
        driver.make_invoker(driver.willow), None, confirmed=True
    )
    assert "New lake in a thread" in get_buttons(
        await driver.click_custom_id("rain:gather", driver.reed)
    )
