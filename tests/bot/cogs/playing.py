"""Helpers that play games quickly through the services, and click only the last move."""

from dataclasses import replace

from bot.locales.catalogues import get_localizer
from bot.locales.names import format_choice_label
from gentle_rain.game.players import create_greedy_player
from gentle_rain.sessions.models import get_move_choice
from tests.bot.simcord_driver import get_buttons, is_game_over_message, with_forced_blossoms
from tests.cases import load_case_game

HOUR = 3600


def make_session_invoker(driver, member, session):
    return replace(driver.make_invoker(member), channel_ref=session.channel_ref)


async def get_member_session(driver, member):
    return await driver.get_latest_session(driver.make_invoker(member))


async def play_moves(
    driver, session, members, *, case=None, tile_count=None, stop_before_last=False
):
    """Play `session` through the session service until it ends or has `tile_count` turns.

    Return the session and None. With `stop_before_last`, stop before the final move, and return
    that move's choice in place of None.
    """
    scripted_moves = case and load_case_game(case).moves
    while session.is_open and (len(session.turns) != tile_count or session.game.due):
        game = session.game
        move = (
            scripted_moves[len(game.moves)]
            if scripted_moves
            else create_greedy_player(driver.rng)(game)
        )
        if stop_before_last and with_forced_blossoms(game.play(move)).over:
            return session, get_move_choice(game, move)
        current_user_id = (
            session.current_player.user_id if session.current_player else members[0].id
        )
        invoker = make_session_invoker(
            driver, next(m for m in members if m.id == current_user_id), session
        )
        session = await driver.bot.session_service.play_move(
            invoker, session.ref, get_move_choice(game, move)
        )
    return session, None


async def finish_private_game(driver, member, case=None, session=None, t=None):
    """Finish the private game that `member` was last shown, and return its game-over message."""
    session = session or await get_member_session(driver, member)
    _, last_choice = await play_moves(driver, session, [member], case=case, stop_before_last=True)
    t = t or get_localizer("en")
    game_message = next(
        m
        for m in reversed(driver.get_ephemeral_messages(member))
        if t("Look closer") in get_buttons(m)
    )
    await driver.click_button(
        next(iter(get_buttons(game_message))), member, game_message
    )  # a stale click syncs the game message
    await driver.click_button(
        format_choice_label(t, last_choice), member, refetch_message(driver, member, game_message)
    )
    return next(
        m for m in reversed(driver.get_ephemeral_messages(member)) if is_game_over_message(m)
    )


def refetch_message(driver, member, message):
    return next(m for m in driver.channel.history(viewer=member) if m.id == message.id)


async def play_daily(driver, member):
    await driver.invoke_command("daily", member)
    return await finish_private_game(driver, member)


async def share_result(driver, member, game_over_message):
    """Click Share, post the result, and return the ephemeral preview."""
    preview = await driver.click_button("Share", member, game_over_message)
    await driver.click_button("Post in this channel", member, preview)
    return preview


async def add_to_leaderboard(driver, member, game_over_message):
    """Add a private result to the leaderboard, and return the updated game-over message."""
    await driver.click_button(
        "Add it", member, await driver.click_button("Add to leaderboard", member, game_over_message)
    )
    return next(
        m for m in reversed(driver.get_ephemeral_messages(member)) if is_game_over_message(m)
    )


async def post_challenge(driver, case="rulebook-12"):
    driver.next_order = load_case_game(case).order
    await driver.invoke_command("challenge", driver.willow)
    return driver.get_public_messages()[-1]


async def make_challenge(driver, member, game_over_message=None):
    confirmation = await driver.click_more_item("Challenge", member, game_over_message)
    return await driver.click_button("Post the challenge", member, confirmation)
