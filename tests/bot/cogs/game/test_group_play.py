"""Group games: joining, leaving, pings, permissions and move confirmation."""

import pytest

from gentle_rain.game.move_preview import preview_move
from gentle_rain.game.rules import Place
from render.move_preview import draw_move_preview
from tests.bot.simcord_driver import get_buttons, get_text
from tests.cases import load_case_game


@pytest.mark.parametrize(
    "command", ["join", "leave", "pass", "play", "show", "end", "hint", "tiles"]
)
async def test_command_without_open_game_offers_start_button(driver, command):
    reply = await driver.invoke_command(command, driver.willow)
    assert driver.get_public_messages() == []
    await driver.click_button("Start a lake", driver.willow, reply)
    assert "Anyone can place this tile" in get_text(driver.game_message)


async def test_commands_are_available_in_dm(driver):
    assert len(driver.willow.user.available_commands()) == 21
    assert len(driver.willow.available_commands(driver.channel)) == 21


async def test_non_player_click_offers_join_without_seating(driver):
    await driver.start_game(driver.willow, driver.reed)
    offer = await driver.click_button("1", driver.fern)
    assert len((await driver.get_session()).turn_order.seats) == 2
    assert "You follow Reed" in get_text(await driver.click_button("Join", driver.fern, offer))
    assert "Fern joined" in get_text(driver.game_message)
    assert "Next: Reed" in get_text(await driver.click_button("More", driver.fern))
    assert (len(driver.get_public_messages()), driver.get_pings()) == (1, [])


async def test_show_does_not_reset_turn_timeout(driver):
    await driver.start_game(driver.willow, driver.reed)
    await driver.env.advance_time(290)
    await driver.invoke_command("show", driver.reed)
    assert await driver.click_button("1", driver.reed) is None
    await driver.env.advance_time(10)
    assert (await driver.get_session()).moved_by == ()
    assert await driver.click_button("1", driver.reed) is None
    assert "Reed placed a tile" in get_text(driver.game_message)


async def test_slow_game_turn_change_pings_only_current_player(driver):
    willow, reed, fern = driver.willow, driver.reed, driver.fern
    await driver.start_game(willow, reed, fern, pace="slow")
    await driver.play_move(willow)
    await driver.invoke_command("show", fern)
    await driver.invoke_command("pass", reed)
    await driver.invoke_command("leave", reed)
    await driver.invoke_command("leave", fern)
    await driver.invoke_command("leave", willow)
    assert "Anyone can place this tile" in get_text(driver.game_message)
    assert "you can play now" in get_text(await driver.invoke_command("join", reed))
    await driver.play_move(reed)
    assert driver.get_pings() == [[reed.id], [fern.id]]
    assert driver.get_public_messages() == [driver.game_message]


async def test_pings_preference_disables_turn_ping(driver):
    await driver.start_game(driver.willow, driver.reed, pace="slow")
    page = await driver.invoke_command("preferences", driver.reed)
    assert "**Pings** are off" in get_text(
        await driver.click_button("Turn pings off", driver.reed, page)
    )
    await driver.play_move()
    assert "**Reed**'s turn" in get_text(driver.game_message)
    assert (len(driver.get_public_messages()), driver.get_pings()) == (1, [])


async def test_anyone_seating_accepts_any_move_without_pings(driver):
    await driver.start_game(driver.willow, who="anyone")
    for invoker in (driver.fern, driver.fern, driver.reed):
        assert await driver.play_move(invoker) is None
    [game_message] = driver.get_public_messages()
    assert "Reed planted a bud" in get_text(game_message)
    assert "Join" not in get_buttons(game_message)
    assert driver.get_pings() == []


async def test_solo_game_offers_others_private_game_and_confirms_leave(driver):
    await driver.start_game(driver.willow, who="solo")
    assert "Play in private" in get_buttons(await driver.click_button("1", driver.reed))
    for command in ("join", "start"):
        assert "Play in private" in get_buttons(await driver.invoke_command(command, driver.reed))
    prompt = await driver.invoke_command("leave", driver.willow)
    assert "You can't come back to it.\nA game that is ended early gets no score." in get_text(
        prompt
    )
    assert (await driver.get_session()).is_open
    await driver.click_button("End the game", driver.willow, prompt)
    assert list(get_buttons(driver.game_message)) == ["Play again", "Help"]


async def test_join_full_game_offers_private_game(driver):
    await driver.start_game(*(driver.add_member(f"member{n}") for n in range(12)))
    assert "Join" not in get_buttons(driver.game_message)
    reply = await driver.invoke_command("join", driver.willow)
    assert "All 12 seats are taken" in get_text(reply)
    assert "Hint" in get_buttons(await driver.click_button("Play in private", driver.willow, reply))


async def test_pass_transfers_blossom_choice_to_next_player(driver):
    await driver.start_game(driver.willow, case="perfect-21")
    await driver.play_case_moves("perfect-21", move_count=6)
    await driver.invoke_command("join", driver.reed)
    await driver.invoke_command("pass", driver.willow)
    assert "**Reed**, choose a blossom" in get_text(driver.game_message)
    await driver.click_button("Purple", driver.reed)
    assert "Willow opened purple" in get_text(driver.game_message)


async def test_end_requires_starter_sole_player_or_moderator(driver):
    moderator = driver.add_member("Heron", manage_messages=True)
    await driver.start_game(driver.willow, driver.reed)

    async def can_end_game(invoker):
        return "End the game" in get_buttons(await driver.invoke_command("end", invoker))

    invokers = (driver.willow, driver.reed, driver.fern, moderator)
    assert [await can_end_game(invoker) for invoker in invokers] == [True, False, False, True]
    assert "Ask Willow or a moderator" in get_text(await driver.invoke_command("end", driver.reed))
    await driver.invoke_command("leave", driver.willow)
    prompt = await driver.invoke_command("end", driver.reed)
    await driver.invoke_command("join", driver.fern)
    assert "only a moderator can end it" in get_text(
        await driver.click_button("End the game", driver.reed, prompt)
    )

    await driver.click_button("Cancel", moderator, await driver.invoke_command("end", moderator))
    assert (await driver.get_session()).is_open
    await driver.click_button(
        "End the game", moderator, await driver.invoke_command("end", moderator)
    )
    assert "Heron ended the game" in get_text(driver.game_message)
    assert "Still water" in get_text(await driver.invoke_command("leaderboard", moderator))


async def test_show_reposts_game_message_until_cooldown(driver):
    await driver.env.advance_time(1)  # discord.py's cooldowns treat a timestamp of 0 as missing
    await driver.start_game(driver.willow)
    for _ in range(4):
        await driver.reed.send(driver.channel, "chat")
        await driver.invoke_command("show", driver.reed)
        assert [game_message.id for game_message in driver.game_messages] == [
            driver.get_public_messages()[-1].id
        ]
    assert "That was a little fast" in get_text(await driver.invoke_command("show", driver.reed))
    assert await driver.invoke_command("show", driver.fern) is None
    await driver.env.advance_time(61)
    assert await driver.invoke_command("show", driver.reed) is None


async def test_move_preview_places_tile_only_at_current_revision(driver):
    await driver.invoke_command("preferences", driver.willow, confirm=True)
    await driver.start_game(driver.willow, case="opening")
    game = load_case_game("opening")
    assert (
        await driver.click_button(
            "Close", driver.willow, await driver.click_button("1", driver.willow)
        )
        is None
    )
    first = await driver.click_button("2", driver.willow)
    preview = preview_move(game, Place(game.spots[1].cell))
    assert driver.download_attachment(first.attachments[0]) == draw_move_preview(preview, 2)
    assert (await driver.get_session()).moved_by == ()
    await driver.click_button("Place here", driver.willow, first)
    assert driver.get_ephemeral_messages(driver.willow) == [], "a spent preview goes away"
    second = await driver.click_button("1", driver.willow)
    await driver.restart_bot()  # a restart drops the record of the open preview
    await driver.click_button(
        "Place here", driver.willow, await driver.click_button("2", driver.willow)
    )
    moves = (await driver.get_session()).game.moves
    assert "nothing changed" in get_text(
        await driver.click_button("Place here", driver.willow, second)
    )
    assert (await driver.get_session()).game.moves == moves
    assert (len(moves), moves[0]) == (2, Place(game.spots[1].cell))
    assert len(driver.get_public_messages()) == 1


async def test_zen_undo_is_limited_to_last_mover(driver):
    await driver.start_game(driver.willow, driver.reed, mode="zen")
    opening = (await driver.get_session()).game
    await driver.play_move()
    assert "Only whoever placed the last tile" in get_text(
        await driver.click_button("Undo", driver.reed)
    )
    await driver.click_button("Undo", driver.willow)
    assert (await driver.get_session()).game == opening
    assert "**Willow**'s turn" in get_text(driver.game_message)
    assert driver.get_pings() == []


async def test_undone_and_repeated_move_pings_once(driver):
    await driver.start_game(driver.willow, driver.reed, mode="zen", pace="slow")
    for _ in range(3):
        await driver.play_move(driver.willow)
        await driver.click_button("Undo", driver.willow)
    await driver.play_move(driver.willow)
    assert f"<@{driver.reed.id}>, your turn" in get_text(driver.game_message)
    assert driver.get_pings() == [[driver.reed.id]]
    await driver.play_move(driver.reed)
    await driver.play_move(driver.willow)
    assert driver.get_pings() == [[driver.reed.id], [driver.willow.id], [driver.reed.id]]


async def test_old_game_message_is_reposted_on_next_move(driver):
    await driver.start_game(driver.willow)
    first = driver.game_message
    await driver.reed.send(driver.channel, "chat")
    await driver.env.advance_time(119)
    await driver.play_move()
    await driver.env.advance_time(1)
    await driver.invoke_command("join", driver.reed)
    assert driver.game_message.id == first.id
    await driver.play_move(driver.reed)
    assert [game_message.id > first.id for game_message in driver.game_messages] == [True]


@pytest.mark.parametrize("has_chat", [False, True])
async def test_early_ending_is_newest_message(driver, has_chat):
    await driver.start_game(driver.willow)
    first = driver.game_message
    if has_chat:
        await driver.reed.send(driver.channel, "chat")
    prompt = await driver.click_more_item("End the game", driver.willow)
    await driver.click_button("End the game", driver.willow, prompt)
    assert driver.game_messages == driver.get_public_messages()[-1:]
    assert (driver.game_message.id > first.id, driver.get_pings()) == (has_chat, [])


async def test_move_preview_counts_blossom_tiles_in_ranked_game(driver):
    await driver.invoke_command("preferences", driver.willow, confirm=True)
    await driver.start_game(driver.willow)
    assert "would then open a blossom: **0 of 26**" in get_text(
        await driver.click_button("1", driver.willow)
    )


async def test_command_names_are_rendered_as_mentions(driver):
    [text_display] = (await driver.click_custom_id("other", driver.willow)).components
    assert f"</rain games:{driver.bot.sender.command_id}>" in text_display.content


async def test_start_offers_join_when_all_players_left(driver):
    await driver.start_game(driver.willow)
    await driver.invoke_command("leave", driver.willow)
    offer = await driver.invoke_command("start", driver.reed)
    assert list(get_buttons(offer))[:3] == ["Join", "Go to the lake", "Bring it back"]
    await driver.click_button("Join", driver.reed, offer)
    assert "Reed joined" in get_text(driver.game_message)


async def test_click_after_leave_reports_lost_seat(driver):
    await driver.start_game(driver.willow, driver.reed, driver.fern)
    await driver.invoke_command("leave", driver.reed)
    assert "no longer have a seat" in get_text(await driver.click_button("1", driver.reed))


async def test_end_zen_game_omits_leaderboard_text(driver):
    await driver.start_game(driver.willow, mode="zen")
    prompt = await driver.invoke_command("end", driver.willow)
    await driver.click_button("End the game", driver.willow, prompt)
    assert "leaderboard" not in get_text(prompt) + get_text(driver.game_message)
    assert "The last game here is over" in get_text(
        await driver.invoke_command("show", driver.willow)
    )


async def test_anyone_seating_replies_omit_seat_text(driver):
    await driver.start_game(driver.willow, who="anyone")
    for command in ("join", "leave", "pass", "end"):
        assert "seat" not in get_text(await driver.invoke_command(command, driver.reed))
