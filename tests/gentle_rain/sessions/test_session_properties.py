"""A state machine that checks random actions on one session against a model of who may act."""

import asyncio
from contextlib import AsyncExitStack
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from gentle_rain.database.connection import Database, execute_sql
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.game.players import create_greedy_player
from gentle_rain.game.rules import Game, Place
from gentle_rain.sessions import turns
from gentle_rain.sessions.kinds import GameOptions, Mode, Seating, StartRequest
from gentle_rain.sessions.models import Confirmed, SpotChoice, get_choices, get_move_choice
from gentle_rain.sessions.repository import decode_move
from tests.service_harness import ServiceHarness, make_invoker

MEMBERS = [make_invoker(number) for number in range(4)]
NON_PLAYER = make_invoker(99)
TURN_TIMEOUT = timedelta(minutes=5)
PUBLIC = [Seating.TURNS, Seating.ANYONE, Seating.SOLO]
members = st.sampled_from(MEMBERS)
requires_open_session = precondition(lambda self: self.session.is_open)


class SessionMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.loop = asyncio.new_event_loop()
        self.stack = AsyncExitStack()
        self.directory = TemporaryDirectory()
        self.harness = ServiceHarness(self.open_database())
        self.old_refs = []

    def open_database(self):
        path = Path(self.directory.name) / "rain.db"
        return self.run_coroutine(self.stack.enter_async_context(Database.open(path)))

    def teardown(self):
        self.run_coroutine(self.stack.aclose())
        self.loop.close()
        self.directory.cleanup()

    def run_coroutine(self, coroutine):
        return self.loop.run_until_complete(coroutine)

    def try_use_case(self, use_case):
        """Return whether `use_case` succeeds. Assert that a rejected one changes nothing."""
        before = self.session
        try:
            self.session = self.run_coroutine(self.harness.run_and_post(use_case))
        except UserError:
            assert self.run_coroutine(self.harness.session_finder.get_session(before.id)) == before
            return False
        if self.session.revision != before.revision:
            self.old_refs.append(before.ref)
            self.turn_started_at = self.harness.now
        return True

    @property
    def is_idle(self):
        """Whether every seated member has become away through inactivity."""
        idle_time = self.harness.now - max(self.moved_at, self.resumed_at)
        return self.session.config.seating is Seating.TURNS and idle_time >= timedelta(minutes=30)

    @property
    def has_timed_out(self):
        return self.is_idle or self.harness.now >= self.turn_started_at + TURN_TIMEOUT

    @property
    def owner(self):
        """The only member who may move, or None if the turn is open."""
        if self.session.config.seating is Seating.SOLO:
            return self.current_player
        is_choosing = self.session.game.due and self.list_tile_placers()[-1] == self.current_player
        is_assigned = len(self.present) > 1 or is_choosing
        return self.current_player if is_assigned and not self.has_timed_out else None

    def expire_presence(self):
        if self.is_idle:
            self.away = set(self.seated)

    def get_invoker(self, player):
        return next(m for m in MEMBERS if m.user_id == self.session.players[player].user_id)

    @property
    def current_player(self):
        return self.session.turn_order.current_player_id and self.get_invoker(
            self.session.turn_order.current_player_id
        )

    @property
    def present(self):
        return [seated for seated in self.seated if seated not in self.away]

    def choose_move(self):
        game = self.session.game
        return get_move_choice(game, create_greedy_player(self.harness.rng)(game))

    def record_moves(self, mover):
        self.moved_by += [mover] * (len(self.session.moved_by) - len(self.moved_by))
        self.moved_at = self.harness.now

    def reset_model(self, session, starter):
        self.session = self.run_coroutine(
            self.harness.run_and_post(self.harness.session_finder.get_session(session.id))
        )
        self.seated = [] if session.config.seating is Seating.ANYONE else [starter]
        self.arrivals = list(self.seated)
        self.moved_by, self.away = [], set()
        self.turn_started_at = self.resumed_at = self.moved_at = self.harness.now

    def get_abandonment_time(self):
        seating = self.session.config.seating
        has_short_timeout = seating is Seating.SOLO or (
            seating is Seating.TURNS and not self.seated
        )
        return self.moved_at + (timedelta(minutes=30) if has_short_timeout else timedelta(days=1))

    def list_tile_placers(self):
        moves = zip(self.moved_by, self.session.game.moves, strict=True)
        return [mover for mover, move in moves if isinstance(move, Place)]

    @initialize(
        mode=st.sampled_from([Mode.ZEN, Mode.SCORED]),
        who=st.sampled_from([Seating.TURNS, Seating.TURNS, *PUBLIC]),
        guests=st.lists(members, max_size=3),
    )
    def start_first_game(self, mode, who, guests):
        started = self.run_coroutine(
            self.harness.start_service.start_session(
                MEMBERS[0], StartRequest(GameOptions(mode, who))
            )
        )
        self.reset_model(started.session, MEMBERS[0])
        for guest in guests:
            self.join_session(guest)

    @rule(
        starter=members, mode=st.sampled_from([Mode.ZEN, Mode.SCORED]), who=st.sampled_from(PUBLIC)
    )
    def start_game(self, starter, mode, who):
        is_replaceable = not self.session.is_open or self.harness.now >= self.get_abandonment_time()
        try:
            request = StartRequest(GameOptions(mode, who), replacing=self.session.id)
            session = self.run_coroutine(
                self.harness.start_service.start_session(starter, request)
            ).session
        except UserError:
            assert not is_replaceable
        else:
            assert is_replaceable
            self.old_refs.append(self.session.ref)
            self.reset_model(session, starter)

    @requires_open_session
    @rule(joiner=members)
    def join_session(self, joiner):
        is_allowed = self.session.config.seating is Seating.TURNS and (
            self.is_idle or joiner not in self.present
        )
        is_choosing = self.session.game.due and self.list_tile_placers()[-1] == self.current_player
        starts_turn = self.is_idle or not (len(self.present) > 1 or is_choosing)
        assert self.try_use_case(self.harness.session_service.join_session(joiner)) == is_allowed
        if is_allowed:
            self.expire_presence()
            self.away.discard(joiner)
            if starts_turn:
                self.turn_started_at = self.resumed_at = self.harness.now
            self.arrivals = list(dict.fromkeys([*self.arrivals, joiner]))
            self.seated = [m for m in self.arrivals if m in (*self.seated, joiner)]

    @requires_open_session
    @rule(leaver=members)
    def leave_session(self, leaver):
        is_allowed = leaver in self.seated and self.session.config.seating is Seating.TURNS
        assert self.try_use_case(self.harness.session_service.leave_session(leaver)) == is_allowed
        if is_allowed:
            self.seated.remove(leaver)
            self.away.discard(leaver)

    @requires_open_session
    @rule(passer=members)
    def pass_turn(self, passer):
        is_allowed, game = (
            passer == self.current_player
            and passer in self.seated
            and set(self.present) - {passer} != set()
            and not self.is_idle,
            self.session.game,
        )
        assert self.try_use_case(self.harness.session_service.pass_turn(passer)) == is_allowed
        assert self.session.game == game
        if is_allowed:
            assert self.current_player != passer

    @requires_open_session
    @rule(clicker=members)
    def click(self, clicker):
        is_allowed = self.owner in (None, clicker)
        missed = self.current_player if self.has_timed_out else None
        current_seat = self.session.turn_order.get_seat(self.session.turn_order.current_player_id)
        in_own_turn = (
            clicker == self.owner
            and current_seat is not None
            and current_seat.position == self.session.turn_order.position
        )
        assert (
            self.try_use_case(
                self.harness.session_service.play_move(
                    clicker, self.session.ref, self.choose_move(), Confirmed.KEEP_PLAYING
                )
            )
            == is_allowed
        )
        if is_allowed:
            self.expire_presence()
            self.away = (self.away | {missed}) & set(self.seated) - {clicker}
            self.record_moves(clicker)
            if self.session.is_open and len(self.present) > 1 and in_own_turn:
                assert (self.current_player == clicker) == bool(self.session.game.due)

    @rule(moves=st.integers(1, 12))
    def play_moves(self, moves):
        for _ in range(moves):
            if self.session.is_open:
                self.click(self.current_player or MEMBERS[1])

    @precondition(lambda self: self.old_refs)
    @rule(clicker=members, age=st.integers(1, 3))
    def click_stale_move(self, clicker, age):
        ref = self.old_refs[-min(age, len(self.old_refs))]
        choice = next(iter(get_choices(self.session.game)), SpotChoice(1))
        assert not self.try_use_case(self.harness.session_service.play_move(clicker, ref, choice))

    @precondition(lambda self: self.session.is_open and self.current_player)
    @rule(clicker=members, wait=st.sampled_from([0, 299, 300]))
    def click_after_wait(self, clicker, wait):
        self.harness.advance_clock(seconds=wait)
        self.click(clicker)

    @requires_open_session
    @rule(undoer=members)
    def undo_turn(self, undoer):
        tiles = len(self.session.game.lake.tiles)
        is_allowed = self.session.config.mode is Mode.ZEN and self.list_tile_placers()[-1:] == [
            undoer
        ]
        assert self.try_use_case(self.harness.session_service.undo_turn(undoer, None)) == is_allowed
        if is_allowed:
            assert len(self.session.game.lake.tiles) == tiles - 1
            assert not self.session.game.due
            self.expire_presence()
            self.away.discard(undoer)
            del self.moved_by[len(self.session.moved_by) :]
            self.record_moves(undoer)

    @rule(minutes=st.sampled_from([1, 5, 30, 24 * 60]))
    def advance_clock(self, minutes):
        self.harness.advance_clock(minutes=minutes)

    @rule()
    def reopen_database(self):
        self.run_coroutine(self.stack.aclose())
        self.harness.bind_database(self.open_database())
        assert (
            self.run_coroutine(self.harness.session_finder.get_session(self.session.id))
            == self.session
        )

    @invariant()
    def check_stored_moves_are_legal_and_authorised(self):
        rows = self.run_coroutine(
            execute_sql(
                self.harness.database.reader,
                """SELECT x, y, lily, user_id FROM moves JOIN identities USING (player_id)
                   WHERE game_id = ? ORDER BY number""",
                (self.session.id,),
            )
        )
        moves = [decode_move(*row[:3]) for row in rows]
        assert Game.replay(self.session.game.order, moves) == self.session.game
        assert [row[3] for row in rows] == [mover.user_id for mover in self.moved_by]

    @requires_open_session
    @invariant()
    def check_seat_order_and_current_player(self):
        assert [
            self.get_invoker(seat.player) for seat in self.session.turn_order.seats
        ] == self.seated
        assert {
            self.get_invoker(seat.player) for seat in self.session.turn_order.away_seats
        } == self.away
        assert self.current_player not in self.away
        owner = turns.get_turn_owner(self.session, self.harness.now)
        assert (owner and self.get_invoker(owner.id)) == self.owner

    @requires_open_session
    @invariant()
    def check_absent_player_cannot_block_past_timeouts(self):
        now = self.harness.now
        self.harness.now = self.get_abandonment_time()
        if (
            self.session.config.seating is not Seating.SOLO
        ):  # which is replaced without confirmation
            error = self.catch_user_error(
                self.harness.start_service.start_session(NON_PLAYER, StartRequest(GameOptions()))
            )
            assert error.code is ErrorCode.CHANNEL_ABANDONED
            assert turns.get_turn_owner(self.session, self.turn_started_at + TURN_TIMEOUT) is None
        self.harness.now = now

    def catch_user_error(self, use_case):
        try:
            self.run_coroutine(use_case)
        except UserError as user_error:
            return user_error


TestSessionMachine = SessionMachine.TestCase
TestSessionMachine.settings = settings(max_examples=40, stateful_step_count=40)
