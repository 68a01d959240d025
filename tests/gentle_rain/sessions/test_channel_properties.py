"""A state machine that checks that no data leaks between guilds, threads and DMs."""

import asyncio
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from gentle_rain.database.connection import Database, execute_sql
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.participants import ChannelRef, ScopeKind
from gentle_rain.sessions.kinds import GameOptions, Mode, Pace, Seating, StartRequest
from gentle_rain.sessions.models import get_choices
from tests.service_harness import FastServiceHarness, make_invoker

CHANNEL_REFS = [
    ChannelRef(1, 11),
    ChannelRef(1, 12),
    ChannelRef(1, 13, parent_id=11),
    ChannelRef(2, 21),
    ChannelRef(3, 3, ScopeKind.BOT_DM),
    ChannelRef(4, 4, ScopeKind.FRIENDS_DM),
]
invokers = st.builds(
    lambda number, channel_ref: replace(
        make_invoker(number), channel_ref=channel_ref, name=f"{number} {channel_ref.scope_id}"
    ),
    st.integers(0, 2),
    st.sampled_from(CHANNEL_REFS),
)
game_options = st.builds(
    GameOptions,
    st.sampled_from([Mode.SCORED, Mode.ZEN]),
    st.sampled_from([Seating.PRIVATE, *Seating]),
    st.sampled_from(Pace),
)
requires_game = precondition(lambda self: self.started_games)


class ChannelIsolationMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.loop = asyncio.new_event_loop()
        self.stack = AsyncExitStack()
        self.directory = TemporaryDirectory()
        path = Path(self.directory.name) / "rain.db"
        self.harness = FastServiceHarness(
            self.run_coroutine(self.stack.enter_async_context(Database.open(path)))
        )
        self.started_games = {}
        """The starter of each game and whether the game is private, by game id."""

    def teardown(self):
        self.run_coroutine(self.stack.aclose())
        self.loop.close()
        self.directory.cleanup()

    def run_coroutine(self, coroutine):
        return self.loop.run_until_complete(coroutine)

    def get_sessions(self):
        return [
            self.run_coroutine(self.harness.session_finder.get_session(game_id))
            for game_id in self.started_games
        ]

    def is_accessible(self, game_id, invoker):
        starter, private = self.started_games[game_id]
        if private:
            return starter.user_id == invoker.user_id
        return invoker.channel_ref.channel_id in (
            starter.channel_ref.channel_id,
            starter.channel_ref.parent_id,
        )

    @rule(invoker=invokers, options=game_options)
    def start_game(self, invoker, options):
        private = options.seating is Seating.PRIVATE
        blocking_sessions = [
            session
            for session in self.get_sessions()
            if session.is_open
            and session.channel_ref == invoker.channel_ref
            and session.is_private == private
            if self.is_accessible(session.id, invoker)
        ]
        try:
            started = self.run_coroutine(
                self.harness.start_service.start_session(invoker, StartRequest(options))
            )
        except UserError as error:
            assert blocking_sessions == [error.session]
            assert error.code is (
                ErrorCode.PRIVATE_LAKE_OPEN if private else ErrorCode.CHANNEL_BUSY
            )
            assert not private or error.session.config.mode is not options.mode
        else:
            assert blocking_sessions == (
                [started.session] if started.session.id in self.started_games else []
            )
            assert started.session.config.mode is options.mode
            self.started_games.setdefault(started.session.id, (invoker, private))

    @requires_game
    @rule(
        invoker=invokers, index=st.integers(0, 99), action=st.sampled_from(["play", "join", "end"])
    )
    def click_any_button_from_anywhere(self, invoker, index, action):
        before = self.get_sessions()
        session, session_service = before[index % len(before)], self.harness.session_service
        use_case = {
            "play": lambda: session_service.play_move(
                invoker, session.ref, next(iter(get_choices(session.game)), None)
            ),
            "join": lambda: session_service.join_session(invoker, session.ref),
            "end": lambda: session_service.end_session(invoker, session.ref, confirmed=True),
        }[action]
        user_error = None
        try:
            self.run_coroutine(use_case())
        except UserError as error:
            user_error = error
        assert bool(user_error and user_error.code is ErrorCode.UNKNOWN_GAME) != self.is_accessible(
            session.id, invoker
        )
        changed = {
            old.id for old, new in zip(before, self.get_sessions(), strict=True) if old != new
        }
        assert changed <= (set() if user_error else {session.id})

    @requires_game
    @rule(index=st.integers(0, 99))
    def finish_solo_game(self, index):
        session = self.get_sessions()[index % len(self.started_games)]
        if session.is_open and session.config.seating.is_solo:
            self.run_coroutine(
                self.harness.finish_game(session, [self.started_games[session.id][0]])
            )

    @rule(invoker=invokers)
    def invoke_commands(self, invoker):
        session_service = self.harness.session_service
        with suppress(UserError):
            session = self.run_coroutine(session_service.get_open_session(invoker))
            assert (session.is_private, session.channel_ref) == (False, invoker.channel_ref)
        for session in self.run_coroutine(
            self.harness.session_finder.find_candidate_sessions(invoker)
        ):
            assert session.is_private or session.channel_ref == invoker.channel_ref
            assert self.is_accessible(session.id, invoker)
        with suppress(UserError):
            session, _ = self.run_coroutine(
                self.harness.history.get_finished_session(invoker, None)
            )
            assert (session.is_private, session.channel_ref) == (False, invoker.channel_ref)
        for session in self.run_coroutine(self.harness.session_finder.list_open_sessions(invoker)):
            assert session.get_player(invoker.user_id)
            is_same_scope = session.channel_ref.scope_id == invoker.channel_ref.scope_id
            assert is_same_scope or invoker.channel_ref.kind is ScopeKind.BOT_DM

    @invariant()
    def check_session_names_belong_to_its_scope(self):
        for session in self.get_sessions():
            scope_ids = {player.name.split()[1] for player in session.players.values()}
            assert scope_ids == {str(session.channel_ref.scope_id)}
            assert not session.is_private or len(session.players) == 1

    @invariant()
    def check_result_belongs_to_its_scope(self):
        rows = self.run_coroutine(
            execute_sql(self.harness.database.reader, "SELECT game_id, community_id FROM results")
        )
        assert all(
            self.started_games[game][0].channel_ref.scope_id == scope_id for game, scope_id in rows
        )


TestChannelIsolationMachine = ChannelIsolationMachine.TestCase
TestChannelIsolationMachine.settings = settings(max_examples=25, stateful_step_count=30)
