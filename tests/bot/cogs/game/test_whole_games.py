"""Whole games, through the real client, database and renderer."""

from render.light import Light
from render.picture import draw_lake
from tests.bot.simcord_driver import get_alt_text, get_buttons, get_text
from tests.cases import load_case_game


async def test_start_posts_playable_game_message(driver):
    await driver.start_game(driver.willow, case="opening")
    [game_message] = driver.get_public_messages()
    assert "Anyone can place this tile" in get_text(game_message)
    assert "Join" in get_buttons(game_message)
    assert list(get_buttons(game_message)) == ["1", "2", "3", "Join", "Hint", "Look closer", "More"]
    assert driver.download_attachment(game_message.attachments[0]) == draw_lake(
        load_case_game("opening")
    )
    assert "In hand, clockwise: yellow, purple, black, orange." in get_alt_text(game_message)


async def test_single_player_game_edits_one_message_to_full_bloom(driver):
    await driver.start_game(driver.willow, case="perfect-21")
    await driver.click_case_moves("perfect-21")
    [game_message] = driver.get_public_messages()
    assert "**Score 21**: 8 blossoms" in get_text(game_message)
    assert "**Score 21**: 8 blossoms + 13 tiles left" in get_text(game_message)
    assert "**#1** of 1 on the leaderboard. The first score to beat." in get_text(game_message)
    assert driver.get_pings() == []


async def test_repeated_edits_keep_only_current_attachment(driver):
    await driver.start_game(driver.willow, case="last-tile-wins")
    await driver.click_case_moves("last-tile-wins")
    edits = [payload for payload in driver.get_sent_messages() if payload.get("attachments")]
    [game_message] = driver.get_public_messages()
    [picture] = game_message.attachments
    assert len(edits) >= 30
    session = await driver.bot.history_service.get_viewable_session(
        driver.make_invoker(driver.willow), None
    )
    animals = (await driver.bot.pond_service.get_planting(session.id)).animals
    assert "heron" in animals
    assert driver.download_attachment(picture) == draw_lake(
        load_case_game("last-tile-wins"),
        light=Light.from_hour(session.moved_at.hour),
        seed=session.id,
        animals=animals,
    )


async def test_three_players_alternate_until_pile_is_empty(driver):
    seated = [driver.willow, driver.reed, driver.fern]
    await driver.start_game(*seated, case="rain-ends")
    await driver.click_case_moves("rain-ends")
    game = load_case_game("rain-ends")
    turns = len(game.lake.tiles) - 1
    [game_message] = driver.get_public_messages()
    assert f"**Score {game.score}**" in get_text(game_message)
    assert "Played by Willow, Reed and Fern" in get_text(game_message)
    assert "blossoms** for our pond" in get_text(game_message)
    assert [driver.get_ephemeral_messages(invoker) for invoker in seated] == [[], [], []]
    assert driver.get_pings() == []
    session = await driver.bot.session_finder.get_session(1)
    movers = [session.players[turn.player].user_id for turn in session.turns]
    assert movers == [seated[n % 3].id for n in range(turns)]


async def test_restart_mid_turn_keeps_game_and_score(driver):
    await driver.start_game(driver.willow, driver.reed, case="perfect-21")
    await driver.play_case_moves("perfect-21", move_count=6)
    assert (await driver.get_session()).game.due
    await driver.restart_bot()
    await driver.play_case_moves("perfect-21")
    await driver.restart_bot()
    board = await driver.invoke_command("leaderboard", driver.fern)
    assert "🥇 **21** · Willow, Reed" in get_text(board)


async def test_blossom_spot_is_highlighted_and_colour_buttons_follow(driver):
    await driver.start_game(driver.willow, case="perfect-21")
    await driver.play_case_moves("perfect-21", move_count=5)
    game = (await driver.get_session()).game
    highlighted = [
        label for label, b in get_buttons(driver.game_message).items() if b["style"] == 3
    ]
    assert highlighted == [str(spot.number) for spot in game.spots if spot.cell == (1, 1)]
    await driver.click_button(highlighted[0], driver.willow)
    offered = {
        label: b["emoji"]["name"]
        for label, b in get_buttons(driver.game_message).items()
        if "emoji" in b
    }
    due = (await driver.get_session()).game.legal
    assert offered == {move.lily.capitalize(): f"lily_{move.lily}" for move in due}


async def test_multiple_due_holes_have_buttons_per_hole(driver):
    await driver.play_game("four-holes", driver.willow)
    assert sum("emoji" in b for b in get_buttons(driver.game_message).values()) == len(
        load_case_game("four-holes").legal
    )
    await driver.click_button("Blue 3", driver.willow)
    assert (await driver.get_session()).game.lake.blossoms[0, 1] == "blue"


async def test_discard_is_reported_and_keeps_turn_order(driver):
    game = next(g for g in load_case_game("discard").history() if g.just_discarded)
    await driver.start_game(driver.willow, driver.reed, case="discard")
    await driver.play_case_moves("discard", move_count=len(game.moves))
    current_player = [driver.willow, driver.reed][(len(game.lake.tiles) - 1) % 2]
    assert "1 tile fitted nowhere" in get_text(driver.game_message)
    assert f"**{current_player.name}**'s turn" in get_text(driver.game_message)


async def test_play_again_keeps_options_and_finished_message(driver):
    await driver.play_game("perfect-21", driver.willow, mode="zen", who="solo")
    assert "Score" not in get_text(driver.game_message)
    assert "par" not in get_text(driver.game_message)
    await driver.click_button("Play again", driver.reed)
    session = await driver.get_session()
    assert (
        session.config.mode,
        session.config.seating,
        session.players[session.turn_order.current_player_id].name,
    ) == (
        "zen",
        "solo",
        "Reed",
    )
    assert "full bloom" in get_text(driver.get_public_messages()[0])
    assert "Still water" in get_text(await driver.invoke_command("leaderboard", driver.willow))


async def test_status_explains_barren_hole(driver):
    game = next(
        g for g in load_case_game("spent-square").history() if g.barren_holes and not g.over
    )
    await driver.start_game(driver.willow, case="spent-square")
    await driver.play_case_moves("spent-square", move_count=len(game.moves))
    assert "colours are all open already" in get_text(driver.game_message)


async def test_play_again_names_previous_players_who_join_in_one_click(driver):
    await driver.play_game("perfect-21", driver.willow, driver.reed, driver.fern)
    game_over_message, pings = driver.game_message, driver.get_pings()
    await driver.click_button("Play again", driver.reed)
    assert "Tap Join to play again: Willow and Fern" in get_text(driver.game_message)
    await driver.click_button("Play again", driver.willow, game_over_message)
    await driver.click_button("Join", driver.fern)
    assert len((await driver.get_session()).turn_order.seats) == 3
    assert "From the last game" not in get_text(driver.game_message)
    assert driver.get_pings() == pings
