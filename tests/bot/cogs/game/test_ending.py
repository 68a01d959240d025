"""The game-over message: its public text, its buttons, and Play again."""

import pytest

from bot.presentation.titles import is_in_top_half
from gentle_rain.sessions.models import get_choices
from tests.bot.cogs.playing import add_to_leaderboard, finish_private_game
from tests.bot.simcord_driver import get_buttons, get_text
from tests.cases import load_case_game

BEST, MIDDLE = "perfect-21", "rulebook-12"


async def play_to_game_over(driver, case, *seated):
    await driver.play_game(case, *seated)
    return driver.game_message


def patch_par(driver, monkeypatch, par):
    async def get_fixed_par(order):
        return par

    monkeypatch.setattr(driver.bot.par_calculator, "compute_par", get_fixed_par)


@pytest.mark.parametrize(("total", "expected"), [(1, [1]), (2, [1]), (3, [1, 2]), (4, [1, 2])])
def test_is_in_top_half_includes_median_rank(total, expected):
    assert [rank for rank in range(1, total + 1) if is_in_top_half(rank, total)] == expected


async def test_low_rank_is_hidden_in_public_but_shown_in_private_and_review(driver):
    assert "**#1** of 1" in get_text(await play_to_game_over(driver, BEST, driver.willow))
    game_over_message = await play_to_game_over(driver, MIDDLE, driver.reed)
    assert "**#" not in get_text(game_over_message)
    assert "**#2** of 2" in get_text(
        await driver.click_more_item("Review", driver.reed, game_over_message)
    )
    driver.next_order = load_case_game(MIDDLE).order
    await driver.invoke_command("start", driver.reed, who="private")
    game_over_message = await finish_private_game(driver, driver.reed, MIDDLE)
    assert "**#2** of 2" in get_text(
        await add_to_leaderboard(driver, driver.reed, game_over_message)
    )


async def test_low_rank_is_shown_when_team_beats_its_best(driver):
    await play_to_game_over(driver, BEST, driver.willow)
    await driver.start_game(driver.reed, case=MIDDLE)
    session = await driver.get_session()
    while session.is_open:  # always the last spot, which opens few blossoms
        choice = list(get_choices(session.game))[-1]
        session = await driver.bot.session_service.play_move(
            driver.make_invoker(driver.reed), session.ref, choice
        )
    assert session.game.score < 12
    assert "**#2** of 2" in get_text(await play_to_game_over(driver, MIDDLE, driver.reed))


@pytest.mark.parametrize(("par", "expected"), [(11, True), (12, True), (13, False)])
async def test_ending_names_par_only_if_matched_or_beaten(driver, monkeypatch, par, expected):
    patch_par(driver, monkeypatch, par)
    assert ("par" in get_text(await play_to_game_over(driver, MIDDLE, driver.willow))) == expected
    driver.next_order = load_case_game(MIDDLE).order
    await driver.invoke_command("start", driver.reed, who="private")
    assert ("par" in get_text(await finish_private_game(driver, driver.reed, MIDDLE))) == expected


async def test_group_ending_has_score_rank_players_and_pond_lines(driver, monkeypatch):
    patch_par(driver, monkeypatch, 15)
    await play_to_game_over(driver, MIDDLE, driver.willow, driver.reed)
    text = get_text(await play_to_game_over(driver, BEST, driver.willow, driver.reed))
    score, rank, players, pond = text.splitlines()
    assert score == "**Score 21**: 8 blossoms + 13 tiles left · You beat the bot's par of 15 🌟"
    assert rank == "**#1** of 1 on the leaderboard. A new server record!"
    assert players.startswith("-# Played by ")
    assert pond.startswith("🌸 **+16 blossoms** for our pond")


async def test_game_over_message_has_four_buttons_and_rest_under_more(driver):
    game_over_message = await play_to_game_over(driver, BEST, driver.willow)
    assert list(get_buttons(game_over_message)) == [
        "Play again",
        "Time-lapse",
        "Leaderboard",
        "More",
    ]
    assert len(game_over_message.components[-1].children) == 4
    more_labels = ["Review", "Challenge", "Try this shuffle again", "Our pond", "Close"]
    assert list(get_buttons(await driver.click_button("More", driver.reed))) == [
        "Share",
        *more_labels,
    ]
    await driver.invoke_command("start", driver.reed, who="private")
    game_over_message = await finish_private_game(driver, driver.reed)
    assert list(get_buttons(game_over_message)) == [
        "Play again",
        "Time-lapse",
        "Add to leaderboard",
        "More",
    ]
    page = await driver.click_button("More", driver.reed, game_over_message)
    assert list(get_buttons(page)) == ["Share", "Leaderboard", *more_labels]
    game_over_message = await add_to_leaderboard(driver, driver.reed, game_over_message)
    assert list(get_buttons(game_over_message)) == ["Play again", "Time-lapse", "Share", "More"]
    assert {"Leaderboard", *more_labels} <= set(
        get_buttons(await driver.click_button("More", driver.reed, game_over_message))
    )


async def test_play_again_uses_one_thread_and_names_previous_players(driver):
    friends = willow, reed, fern = driver.willow, driver.reed, driver.fern
    await driver.start_game(*friends)
    await driver.play_move()
    await driver.click_button("End the game", willow, await driver.invoke_command("end", willow))
    game_over_message = driver.game_message
    await driver.invoke_command(
        "settings", driver.add_member("Moss", manage_guild=True), threads=True
    )
    await driver.click_button("Play again", willow, game_over_message)
    [thread] = driver.channel.threads
    [game_message] = [message for message in thread.history() if get_buttons(message)]
    assert "Reed and Fern" in get_text(game_message)
    assert len((await driver.bot.session_finder.get_session(2)).turn_order.seats) == 1
    for friend in (reed, fern):
        await driver.click_button("Play again", friend, game_over_message)
    assert len(driver.channel.threads) == 1
    assert len((await driver.bot.session_finder.get_session(2)).turn_order.seats) == 3


async def test_commands_in_parent_channel_link_to_game_thread(driver):
    await driver.invoke_command(
        "settings", driver.add_member("Moss", manage_guild=True), threads=True
    )
    await driver.invoke_command("start", driver.willow)
    [thread] = driver.channel.threads
    for command in ("show", "join", "leave", "pass", "end", "play", "tiles"):
        assert f"The lake is in <#{thread.id}>" in get_text(
            await driver.invoke_command(command, driver.reed)
        )


async def test_guild_record_is_shown_only_until_beaten(driver):
    await play_to_game_over(driver, "rain-ends", driver.fern)
    driver.next_order = load_case_game(MIDDLE).order
    await driver.invoke_command("start", driver.reed, who="private")
    game_over_message = await finish_private_game(driver, driver.reed, MIDDLE)
    assert "A new server record" in get_text(
        await add_to_leaderboard(driver, driver.reed, game_over_message)
    )
    assert "A new server record" in get_text(await play_to_game_over(driver, BEST, driver.willow))
    page = await driver.invoke_command("games", driver.reed)
    shown_again = get_text(await driver.click_button("Result 1", driver.reed, page))
    assert "**#2** of 3" in shown_again and "record" not in shown_again
