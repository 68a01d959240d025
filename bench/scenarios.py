"""The interactions that `bench.interfaces` times. A new route or subcommand needs a line here."""

from datetime import UTC, datetime, timedelta

from bench.history import FREQUENT_PLAYER_ID, ORDINARY_PLAYER_ID, get_user_id
from bench.recorder import WITHOUT_PAR, Member, Recorder
from bot.interactions import routes
from gentle_rain.database.connection import open_connection
from gentle_rain.game.players import create_greedy_player
from gentle_rain.leaderboard.pages import PageRef, Period, TeamSize
from gentle_rain.sessions import repository, turns
from gentle_rain.sessions.kinds import GameOptions, Mode, StartRequest
from gentle_rain.sessions.models import Confirmed, GameSession, SpotChoice, get_move_choice
from tests.process.fake.channels import Channel
from tests.process.fake.ids import new_id
from tests.process.fake.messages import Message
from tests.process.fake.options import User
from tests.process.game_driver import GameDriver

SLOW_INTERFACES = {
    *("/rain review", "review", "/rain replay", "replay", "watch-guide", "export"),
}
"""Reviews, time-lapses and exports, which send a progress notice and have no CPU budget."""
FREQUENT_USER_ID = get_user_id(FREQUENT_PLAYER_ID)


def create_members(recorder: Recorder, *user_ids: int) -> list[Member]:
    """Return a member for each of `user_ids`, in a new channel. The first manages the guild."""
    channel = recorder.host.fake.add_channel(recorder.host.guild_id)
    channel.set_permissions(user_ids[0], administrator=True)
    return [Member(recorder, channel, user_id) for user_id in user_ids]


async def fetch_latest_session(recorder: Recorder) -> GameSession:
    [(game_id,)] = recorder.host.query_database("SELECT max(id) FROM games")
    async with open_connection(recorder.host.database, "query_only = ON") as db:
        return await repository.fetch_session_by_id(db, game_id)


def get_game_message(channel: Channel, session: GameSession) -> Message:
    return channel.messages[session.message.message_id]


async def finish_game(kind: str, *members: Member) -> GameSession:
    """Play the latest game to its end. `kind` describes the game in the last move's note."""
    recorder = members[0].recorder
    choose_move = create_greedy_player(recorder.rng)
    while (session := await fetch_latest_session(recorder)).is_open:
        player = session.current_player
        member = next((m for m in members if player and m.user_id == player.user_id), members[0])
        choice = get_move_choice(session.game, choose_move(session.game))
        mover = player.id if player else session.config.starter
        after = turns.play_move(session, mover, choice, session.moved_at, Confirmed.PREVIEW)
        await member.click_route(
            routes.PLAY,
            session.ref,
            choice,
            message=get_game_message(member.channel, session),
            note=None if after.is_open else f"ending {kind}, {WITHOUT_PAR}",
        )
        # A group's game already times the other moves. The first goes through the bot, because it
        # stores the attempt at a daily, and the last may open a blossom without placing a tile.
        if len(members) == 1 and not session.moved_by:
            driver = GameDriver(recorder.host, channel=member.channel, seed=recorder.rng.random())
            message = get_game_message(member.channel, await fetch_latest_session(recorder))
            await driver.skip_to_last_move(message)
    return session


async def play_group_game(recorder: Recorder) -> GameSession:
    """Use the controls of an open game, finish it, and use the controls of its ending."""
    first, second = members = create_members(recorder, FREQUENT_USER_ID, get_user_id(3))
    await first.invoke_command("start")
    await second.invoke_command("join")
    session = await fetch_latest_session(recorder)
    ref, spot, message = session.ref, SpotChoice(1), get_game_message(first.channel, session)
    await first.click_route(routes.MORE, ref, message=message)
    await first.click_route(routes.CLOSER, ref, message=message)
    await first.click_route(routes.TRY, ref, spot, False)
    await first.click_route(routes.LEAVE_PAGE, ref, False)
    await first.click_route(routes.TILES, ref)
    await first.click_route(routes.DESCRIBE, ref, 0)
    await second.click_route(routes.POINT, ref, spot)
    await first.click_route(routes.PLACE, ref, spot, Confirmed.PREVIEW, False)
    await second.click_route(routes.PASS, None)
    await first.invoke_command("pass")
    await second.request_autocomplete("play", move="")
    await second.invoke_command("play", move="1")
    for name in ("tiles", "show", "games"):
        await first.invoke_command(name)
    await first.click_route(routes.SHOW, session.id)
    await first.click_route(routes.UNKNOWN)
    session = await finish_game("a group's game", *members)
    message = get_game_message(first.channel, session)
    await first.click_route(routes.ENDING_MORE, session.id, message=message)
    await first.click_route(routes.SHARE, session.id)
    await first.click_route(routes.POST_RESULT, session.id, False)
    await first.click_route(routes.REVIEW, session.id, message=message)
    await first.click_route(routes.REVIEW_PAGE, session.id, 1)
    await first.click_route(routes.AGAIN, session.id, message=message)
    await first.click_route(routes.END, None, True)
    await answer_challenge(first, session.id)
    return session


async def answer_challenge(challenger: Member, game_id: int) -> None:
    recorder, channel = challenger.recorder, challenger.channel
    await challenger.click_route(routes.CHALLENGE, game_id)
    await challenger.click_route(routes.POST_CHALLENGE, game_id, False)
    [(shuffle_id, message_id)] = recorder.host.query_database(
        "SELECT round_id, message_id FROM challenges WHERE origin = ?", game_id
    )
    card = channel.messages[message_id]
    first, second, third = (Member(recorder, channel, new_id()) for _ in range(3))
    await first.click_route(routes.TOGETHER, shuffle_id, message=card)
    await second.click_route(routes.SIT, shuffle_id, None)
    await third.click_route(routes.ALONE, shuffle_id, message=card)
    session = await finish_game("a challenge", third)
    await third.click_route(routes.RESULTS, session.id)
    card.delete_message()
    await third.click_route(routes.CARD_AGAIN, shuffle_id)


async def change_seats(recorder: Recorder) -> None:
    first, second = create_members(recorder, FREQUENT_USER_ID, new_id())
    await first.click_route(routes.START, GameOptions(Mode.ZEN))
    await second.click_route(routes.JOIN, None)
    await second.invoke_command("leave")
    await second.click_route(routes.JOIN_UNRANKED, (await fetch_latest_session(recorder)).ref)
    await second.click_route(routes.LEAVE, None)
    await first.click_route(routes.TAKE_HINT, (await fetch_latest_session(recorder)).ref)
    await first.click_route(routes.HINT, None)
    await first.invoke_command("play", move="1")
    await first.invoke_command("hint")
    await first.click_route(routes.UNDO, None)
    await first.click_route(routes.END, None, True)
    await second.click_route(routes.GATHER)
    await second.invoke_command("end")
    await second.click_route(routes.BEGIN, StartRequest(), True)
    invitation = first.channel.public_messages[-1]
    await first.click_route(routes.JOIN_THREAD, message=invitation)


async def read_leaderboards(recorder: Recorder) -> None:
    [manager] = create_members(recorder, FREQUENT_USER_ID)
    today = datetime.now(UTC).date()
    last_month, last_week = today.replace(day=1) - timedelta(1), today - timedelta(7)
    await manager.invoke_command("leaderboard")
    for note, ref in {
        "all time": PageRef(),
        "last page of groups": PageRef(size=TeamSize.GROUPS, page=1_000_000),
        "this month": PageRef(Period.MONTH),
        "this week": PageRef(Period.WEEK),
        "a whole month together": PageRef(Period.TOGETHER, day=last_month),
        "a daily": PageRef(Period.DAILY, day=last_week),
        "a whole week of dailies": PageRef(Period.DAILY_WEEK, day=last_week),
        "struck games": PageRef(Period.STRUCK),
    }.items():
        await manager.click_route(routes.BOARD, ref, note=note)
    await manager.click_route(routes.POST_BOARD, PageRef())
    [(game_id,)] = recorder.host.query_database(
        "SELECT game_id FROM results WHERE leaderboard = 'scored' ORDER BY game_id LIMIT 1"
    )
    await manager.click_route(routes.ROW, game_id, PageRef())
    await manager.invoke_command("stats")
    await manager.invoke_command(
        "stats", member=User(get_user_id(ORDINARY_PLAYER_ID)), note="an ordinary player"
    )
    await manager.click_route(routes.STATS, FREQUENT_PLAYER_ID)
    for struck in (True, False):
        await manager.click_route(routes.STRIKE, game_id, struck, PageRef())
        await manager.click_route(
            routes.STRIKE_ALL,
            ORDINARY_PLAYER_ID,
            struck,
            note="an ordinary player",
            has_notice=True,
        )


async def visit_pond(recorder: Recorder) -> None:
    [member] = create_members(recorder, FREQUENT_USER_ID)
    await member.invoke_command("pond")
    for route in (routes.POND, routes.WILDLIFE, routes.POST_POND):
        await member.click_route(route)


async def change_settings(recorder: Recorder) -> None:
    [manager] = create_members(recorder, FREQUENT_USER_ID)
    for name in ("help", "settings", "preferences", "privacy"):
        await manager.invoke_command(name)
    await manager.request_autocomplete("settings", timezone="new")
    await manager.click_route(routes.HELP, 2)
    await manager.click_route(routes.PREFERENCES, True, None, None)
    await manager.click_route(routes.SETTING, "timezone")
    await manager.click_route(routes.ZONES, "60")
    await manager.click_route(routes.SET, "patience", "10 minutes")
    await manager.click_route(routes.RESET, "patience")
    for route in (routes.SETTINGS, routes.PRIVACY, routes.ASK_FORGET, routes.CANCEL):
        await manager.click_route(route)


async def play_private_games(recorder: Recorder) -> None:
    """Finish a private game and add it, and add a daily that was played in a DM."""
    [member] = create_members(recorder, FREQUENT_USER_ID)
    await member.invoke_command("start", who="private", note="private")
    session = await finish_game("a private game", member)
    await member.click_route(routes.ADD_RESULT, session.id, True)
    await member.invoke_command("review")
    await member.invoke_command("challenge", note=WITHOUT_PAR)
    [visitor] = create_members(recorder, user_id := new_id())
    dm_member = Member(recorder, recorder.host.fake.add_dm(user_id), user_id)
    await dm_member.invoke_command("daily", note=WITHOUT_PAR)
    await dm_member.click_route(routes.TODAY)
    await dm_member.click_route(routes.DAILY)
    session = await finish_game("a daily in a DM", dm_member)
    await visitor.click_route(routes.ADD_DAILY, session.id)


async def play_daily(recorder: Recorder) -> None:
    [member] = create_members(recorder, FREQUENT_USER_ID)
    await member.invoke_command("daily", note=WITHOUT_PAR)
    await finish_game("a daily", member)


async def watch_timelapses(recorder: Recorder) -> None:
    [member] = create_members(recorder, FREQUENT_USER_ID)
    await member.invoke_command("start", who="solo", note="solo")
    session = await finish_game("a solo game", member)
    await member.invoke_command("replay")
    await member.click_route(routes.REPLAY, session.id, note="already drawn")
    await member.click_route(routes.POST_REPLAY, session.id)
    member.channel.public_messages[-1].delete_message()
    await member.click_route(routes.REPOST_REPLAY, session.id)
    await member.click_route(routes.WATCH_GUIDE, session.id)


async def schedule_daily_post(recorder: Recorder) -> None:
    [manager] = create_members(recorder, FREQUENT_USER_ID)
    for route in (routes.EVERY_MORNING, routes.MORNINGS, routes.POST_MORNING):
        await manager.click_route(route)
    await recorder.wait_until_idle(interval=1)


async def process_whole_history(recorder: Recorder) -> None:
    """Use the buttons that read or write every game of a player."""
    manager, member = create_members(recorder, FREQUENT_USER_ID, get_user_id(ORDINARY_PLAYER_ID))
    await manager.click_route(routes.EXPORT)
    await member.click_route(routes.EXPORT, note="an ordinary player")
    for struck in (True, False):
        await manager.click_route(routes.STRIKE_ALL, FREQUENT_PLAYER_ID, struck, has_notice=True)
        if struck:
            note = "after Strike all"
            await manager.click_route(routes.BOARD, PageRef(Period.STRUCK), note=note)
            await manager.click_route(routes.STATS, ORDINARY_PLAYER_ID, note=note)
    await member.click_route(routes.FORGET, note="an ordinary player")


REPEATED = (
    play_group_game,
    change_seats,
    read_leaderboards,
    visit_pond,
    change_settings,
    play_private_games,
)
RUN_ONCE = play_daily, watch_timelapses, process_whole_history, schedule_daily_post
