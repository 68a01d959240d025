"""A harness for the services, with a controllable clock and invoker factories."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from gentle_rain.challenge import ChallengeService
from gentle_rain.database.connection import execute_sql
from gentle_rain.errors import UserError
from gentle_rain.game.players import create_greedy_player, shuffle_deck
from gentle_rain.members import PreferenceService
from gentle_rain.participants import ChannelRef, Invoker, Permission, ScopeKind
from gentle_rain.sessions import repository, turns
from gentle_rain.sessions.finder import SessionFinder
from gentle_rain.sessions.history import HistoryService
from gentle_rain.sessions.kinds import GameOptions, Mode, Pace, Seating, StartRequest
from gentle_rain.sessions.message_state import MessageStateService
from gentle_rain.sessions.models import Confirmed, get_move_choice
from gentle_rain.sessions.reminders import ReminderService
from gentle_rain.sessions.service import SessionService
from gentle_rain.sessions.start import StartService
from gentle_rain.settings_service import SettingsService
from tests.cases import load_case_game

GUILD_ID, CHANNEL_ID = 900_000_000_000_000_001, 900_000_000_000_000_002


def make_invoker(
    number,
    guild_id=GUILD_ID,
    channel_id=CHANNEL_ID,
    permissions=Permission.ORDINARY,
    kind=ScopeKind.GUILD,
):
    channel_ref = ChannelRef(guild_id, channel_id, kind)
    user_id = 800_000_000_000_000_000 + number
    return Invoker(user_id, f"member-{number:05}", channel_ref, Permission.ORDINARY | permissions)


def replace_channel_ref(invoker, **changes):
    """Return a copy of `invoker` with `changes` applied to its `channel_ref`."""
    return replace(invoker, channel_ref=replace(invoker.channel_ref, **changes))


async def expect_user_error(use_case):
    with pytest.raises(UserError) as exc_info:
        await use_case
    return exc_info.value


class ServiceHarness:
    def __init__(self, database, seed=0):
        self.now = datetime(2026, 3, 4, 12, tzinfo=UTC)
        self.rng = Random(seed)
        self.next_order = None
        self.bind_database(database)

    def get_time(self):
        return self.now

    def bind_database(self, database):
        self.database = database
        self.start_service = StartService(database, self.get_time, self._take_tile_order)
        self.session_service = SessionService(database, self.get_time)
        self.session_finder = SessionFinder(database, self.get_time)
        self.message_state_service = MessageStateService(database, self.get_time)
        self.reminder_service = ReminderService(database, self.get_time)
        self.challenges = ChallengeService(database, self.get_time)
        self.history = HistoryService(database, self.get_time)
        self.preferences = PreferenceService(database, self.get_time)
        self.settings = SettingsService(database, self.get_time)

    def _take_tile_order(self):
        order, self.next_order = self.next_order or shuffle_deck(self.rng), None
        return order

    def advance_clock(self, **duration):
        self.now += timedelta(**duration)

    async def set_preferences(self, invoker, **changes):
        return await self.preferences.update_preferences(
            invoker, lambda old: replace(old, **changes)
        )

    async def set_settings(self, manager, **changes):
        return await self.settings.update_settings(manager, lambda old: replace(old, **changes))

    async def run_and_post(self, use_case):
        """Await `use_case`, and record its session's message as posted, as the bot would."""
        session = await use_case
        await self.message_state_service.save_message_state(session, 1)
        return await self.session_finder.get_session(session.id)

    async def start_game(
        self, first, *others, mode=Mode.SCORED, who=Seating.TURNS, pace=Pace.NORMAL, case=None
    ):
        self.next_order = case and load_case_game(case).order
        session = (
            await self.start_service.start_session(
                first, StartRequest(GameOptions(mode, who, pace))
            )
        ).session
        await self.message_state_service.save_message_state(session, 1)
        for other in others:
            await self.session_service.join_session(other)
        return await self.session_finder.get_session(session.id)

    async def get_latest_session(self, invoker):
        sessions = await self.session_finder.find_candidate_sessions(invoker)
        return max(
            (t for t in sessions if t.channel_ref == invoker.channel_ref),
            key=lambda session: session.id,
        )

    async def play_turn(self, mover):
        """Play a greedy tile and its blossoms in the newest session of `mover`'s channel."""
        session = await self.get_latest_session(mover)
        while True:
            choice = get_move_choice(session.game, create_greedy_player(self.rng)(session.game))
            session = await self.run_and_post(
                self.session_service.play_move(mover, session.ref, choice, Confirmed.KEEP_PLAYING)
            )
            if not session.game.due:
                return session

    async def finish_game(self, session, team, case=None):
        """Finish `session`, rotating through `team`, with the moves of `case` or greedily."""
        scripted_moves = case and load_case_game(case).moves
        while session.is_open:
            game = session.game
            move = (
                scripted_moves[len(game.moves)]
                if scripted_moves
                else create_greedy_player(self.rng)(game)
            )
            mover = team[(len(game.lake.tiles) - 1 - bool(game.due)) % len(team)]
            session = await self.session_service.play_move(
                mover, session.ref, get_move_choice(game, move), Confirmed.KEEP_PLAYING
            )
        return session

    async def play_game(self, *team, mode=Mode.SCORED, case=None):
        who = Seating.PRIVATE if mode is Mode.DAILY else Seating.ANYONE
        session = await self.start_game(team[0], mode=mode, who=who, case=case)
        return await self.finish_game(session, team, case)

    async def start_legacy_team_daily(self, starter):
        """Start today's daily with open seating, stored as release 0.3 stored a team's daily."""
        session = await self.start_game(starter, mode=Mode.DAILY, who=Seating.PRIVATE)
        async with self.database.begin_transaction() as db:
            await execute_sql(
                db, "UPDATE games SET who = 'anyone', turn = NULL WHERE id = ?", (session.id,)
            )
            await execute_sql(db, "DELETE FROM seats WHERE game_id = ?", (session.id,))
        return await self.session_finder.get_session(session.id)

    async def play_legacy_team_daily(self, *team):
        return await self.finish_game(await self.start_legacy_team_daily(team[0]), team)

    async def create_challenge(self, creator, source=None):
        """Create a challenge from `source` or a new shuffle. Return its shared shuffle's id."""
        return await self.challenges.create_challenge(
            creator, source or self._take_tile_order(), allows_groups=True
        )

    async def start_challenge_game(self, invoker, shared_shuffle_id, who=Seating.PRIVATE):
        started = await self.start_service.start_session(
            invoker, StartRequest(GameOptions(seating=who), challenge=shared_shuffle_id)
        )
        return await self.message_state_service.save_message_state(started.session, 1)

    async def retry_game(self, invoker, game):
        request = StartRequest(GameOptions(seating=Seating.PRIVATE), retry=game.id)
        return (await self.start_service.start_session(invoker, request)).session


class FastServiceHarness(ServiceHarness):
    """For tests that need many finished games, and not a transaction for each of their moves."""

    async def finish_game(self, session, team, case=None):
        """Once every member has placed a tile, the remaining moves are stored all at once."""
        scripted_moves, pending_players, stored = (
            case and load_case_game(case).moves,
            set(team),
            session,
        )
        while session.is_open:
            game = session.game
            move = (
                scripted_moves[len(game.moves)]
                if scripted_moves
                else create_greedy_player(self.rng)(game)
            )
            mover = team[(len(game.lake.tiles) - 1 - bool(game.due)) % len(team)]
            choice = get_move_choice(game, move)
            if pending_players:
                session = await self.session_service.play_move(
                    mover, session.ref, choice, Confirmed.KEEP_PLAYING
                )
                stored = session
                if not game.due:
                    pending_players.discard(mover)
            else:
                player = session.get_player(mover.user_id).id
                session = turns.play_move(session, player, choice, self.now, Confirmed.KEEP_PLAYING)
        if session is not stored:
            async with self.database.begin_transaction() as db:
                await repository.save_session(db, stored, session)
        return session
