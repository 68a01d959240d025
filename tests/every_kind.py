"""Plays every variant of session and shared shuffle through the services.

`python -m tests.every_kind tests/data/release-X.Y.db` saves them as a release's fixture, with a
.jsonl of each game's expected state. A fixture is never regenerated after its release.
"""

import asyncio
import json
import sys
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from gentle_rain.challenge import ChallengeService
from gentle_rain.daily import DailyService
from gentle_rain.database import files
from gentle_rain.database.connection import Database
from gentle_rain.database.scrubbing import scrub_database
from gentle_rain.game.players import shuffle_deck
from gentle_rain.game.record import record_json
from gentle_rain.leaderboard.strikes import StrikeService
from gentle_rain.participants import Permission, ScopeKind
from gentle_rain.privacy.erasure import ErasureService
from gentle_rain.privacy.retention import RetentionService
from gentle_rain.sessions import results
from gentle_rain.sessions.kinds import (
    PRIVATE_OPTIONS,
    GameOptions,
    Mode,
    Pace,
    Seating,
    StartRequest,
)
from gentle_rain.sessions.models import SpotChoice
from tests.service_harness import (
    CHANNEL_ID,
    GUILD_ID,
    ServiceHarness,
    make_invoker,
    replace_channel_ref,
)

A, B, C, FORGOTTEN = (make_invoker(n) for n in (1, 2, 3, 4))
MANAGER = make_invoker(9, permissions=Permission.MANAGE | Permission.MODERATE)
BOT_DM, GROUP_DM, WITHOUT_BOT, REMOVED = (GUILD_ID + n * 1000 for n in (1, 2, 3, 4))
SETTINGS = {
    "turn_timeout": timedelta(minutes=10),
    "threads": True,
    "timezone": "Europe/Berlin",
    "language": "de",
    "daily_channel": CHANNEL_ID,
    "daily_hour": 7,
    "daily_role": 77,
}
PREFERENCES = {"pings": False, "confirm": True, "language": "fr"}


def move_to_channel(number, *invokers):
    return [replace_channel_ref(invoker, channel_id=CHANNEL_ID + number) for invoker in invokers]


def move_to_scope(scope_id, kind, *invokers):
    changes = {"scope_id": scope_id, "channel_id": scope_id, "kind": kind}
    return [replace_channel_ref(invoker, **changes) for invoker in invokers]


async def start_and_post(harness, invoker, request, invitation_id=None):
    session = (await harness.start_service.start_session(invoker, request, invitation_id)).session
    return await harness.message_state_service.save_message_state(session, 1)


async def play_session_variants(harness):
    await harness.start_game(A, B)
    first = await harness.finish_game(await harness.session_service.get_open_session(A), [A, B])
    yield "finished in company", first
    yield (
        "from the last game",
        await start_and_post(harness, B, StartRequest(GameOptions(), follows=first.id)),
    )

    a, b, c = move_to_channel(1, A, B, C)
    await harness.start_game(a, b, c, pace=Pace.SLOW)
    await harness.play_turn(a)
    yield "slow, with a former seat", await harness.session_service.leave_session(c)

    a, b = (replace_channel_ref(m, channel_id=CHANNEL_ID + 2, parent_id=CHANNEL_ID) for m in (A, B))
    await start_and_post(harness, a, StartRequest(GameOptions()), invitation_id=CHANNEL_ID + 2)
    await harness.session_service.join_session(b)
    yield (
        "in a thread",
        await harness.session_service.suggest_move(
            a, (await harness.play_turn(a)).ref, SpotChoice(1)
        ),
    )

    a, b, c = move_to_channel(7, A, B, C)
    await harness.start_game(a, b, c)
    harness.advance_clock(minutes=10)
    yield (
        "with a member away",
        await harness.session_service.play_move(c, None, SpotChoice(1)),
    )

    [a] = move_to_channel(3, A)
    await harness.start_game(a, who=Seating.PRIVATE)
    yield "private", await harness.play_turn(a)

    a, forgotten = move_to_channel(4, A, FORGOTTEN)
    yield "zen, with a forgotten member", await harness.play_game(forgotten, a, mode=Mode.ZEN)
    await ErasureService(harness.database, harness.get_time).erase_user(FORGOTTEN.user_id)

    c, manager = move_to_channel(5, C, MANAGER)
    struck = await harness.play_game(c)
    await StrikeService(harness.database, harness.get_time).strike_all_games(
        manager, struck.config.starter, struck=True
    )
    yield "struck with all of a member's", struck
    ended = await harness.start_game(c)
    yield (
        "ended by a moderator",
        await harness.session_service.end_session(manager, ended.ref, confirmed=True),
    )

    for name, scope_id, kind, team in (
        ("in the bot's DM", BOT_DM, ScopeKind.BOT_DM, [A]),
        ("in a group DM", GROUP_DM, ScopeKind.FRIENDS_DM, [A, B]),
        ("in a server without the bot", WITHOUT_BOT, ScopeKind.GUILD, [B]),
        ("in a server that removed the bot", REMOVED, ScopeKind.GUILD, [C]),
    ):
        team = move_to_scope(scope_id, kind, *team)
        await harness.start_game(*team)
        yield name, await harness.play_turn(team[0])


async def play_shared_shuffle_variants(harness):
    [a] = move_to_scope(BOT_DM, ScopeKind.BOT_DM, A)
    daily = await harness.finish_game(
        await harness.start_game(a, mode=Mode.DAILY, who=Seating.PRIVATE), [a]
    )
    yield "daily, in private", daily
    copy = await DailyService(harness.database, harness.get_time).add_result(A, daily.id)
    await harness.history.claim_announcement(A, copy.id, "share")
    await harness.history.save_announcement(copy.id, "share", 2)
    yield "daily, added here and shared", copy
    yield (
        "daily, tried again",
        await start_and_post(harness, a, StartRequest(PRIVATE_OPTIONS, retry=daily.id)),
    )
    await harness.start_game(B, mode=Mode.DAILY, who=Seating.PRIVATE)
    yield "daily, in play", await harness.play_turn(B)

    challenges = ChallengeService(harness.database, harness.get_time)
    a, b, c = move_to_channel(6, A, B, C)
    origin = await harness.play_game(a)
    yield "made a challenge", origin

    async def create_challenge(source):
        shared_shuffle_id = await challenges.create_challenge(a, source, allows_groups=True)
        await challenges.save_message_id(shared_shuffle_id, 3)
        await challenges.set_par(shared_shuffle_id, 12)
        return shared_shuffle_id

    shared_shuffle_id = await create_challenge(origin)
    yield (
        "a challenge's answer",
        await harness.finish_game(
            await start_and_post(harness, b, StartRequest(PRIVATE_OPTIONS, shared_shuffle_id)), [b]
        ),
    )
    await start_and_post(
        harness, c, StartRequest(GameOptions(), await create_challenge(shuffle_deck(harness.rng)))
    )
    yield "a fresh challenge, in play", await harness.play_turn(c)
    await create_challenge(shuffle_deck(harness.rng))  # with no attempts


async def play_all_variants(harness):
    """Play every variant, and return the game ids by variant name."""
    retention = RetentionService(harness.database, harness.get_time)
    for guild_id in (GUILD_ID, REMOVED):
        await retention.record_guild_join(guild_id)
    await harness.set_settings(MANAGER, **SETTINGS)
    await harness.set_preferences(B, **PREFERENCES)
    games = {}
    for play in (play_session_variants, play_shared_shuffle_variants):
        async for name, session in play(harness):
            games[name] = session.id
            harness.advance_clock(minutes=1)
    await retention.record_guild_removal(REMOVED)
    await scrub_database(harness.database)
    return games


async def serialize_game(harness, game_id):
    """Return the game `game_id` as JSON data. Release 0.1's fixture has the first eight fields."""
    session = await harness.session_finder.get_session(game_id)
    result = await results.fetch_result(harness.database.reader, game_id)
    names = {player.id: player.name for player in session.players.values()}
    channel_ref = session.channel_ref
    return {
        "id": session.id,
        "kind": [
            session.status,
            session.config.mode,
            session.config.seating,
            session.hinted,
            session.config.practice,
        ],
        "revision": session.revision,
        "posted": session.message and [session.message.message_id, session.message.revision],
        "turn": names.get(session.turn_order.current_player_id),
        "seats": [[names[seat.player], seat.away] for seat in session.turn_order.seats],
        "movers": [names[player] for player in session.moved_by],
        "record": record_json(session.game),
        "venue": [
            channel_ref.kind,
            channel_ref.scope_id,
            channel_ref.channel_id,
            channel_ref.parent_id,
        ],
        "pace": session.config.pace,
        "language": session.config.language,
        "round": session.config.shared_shuffle
        and [
            session.config.shared_shuffle.id,
            session.config.day and session.config.day.isoformat(),
        ],
        "invitation": session.config.invitation_id,
        "invited": [names[player] for player in session.config.invited],
        "former_seats": [names[seat.player] for seat in session.turn_order.former_seats],
        "par": result and result.par,
        "pointing": [names[suggestion.player] for suggestion in session.active_suggestions],
        "last_seated": [names[player] for player in session.turn_order.last_seated],
    }


async def write_release_fixture(target):
    with TemporaryDirectory() as temp_directory:
        path = Path(temp_directory, "rain.db")
        async with Database.open(path) as database:
            harness = ServiceHarness(database)
            games = await play_all_variants(harness)
            lines = [
                {"name": n, "expect": await serialize_game(harness, id_)}
                for n, id_ in games.items()
            ]
        files.copy_database(path, target)
    target.chmod(0o644)
    target.with_suffix(".jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


if __name__ == "__main__":
    asyncio.run(write_release_fixture(Path(sys.argv[1])))
