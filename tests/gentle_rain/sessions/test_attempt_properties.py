"""A state machine that checks random dailies and challenges against a model of three rules.

1. A member's first attempt at a daily's or a challenge's shuffle counts. Later ones are practice.
2. Until it is revealed, a finished daily is hidden from members who can still rank on it.
3. Only its player can view a practice game. No other finished game is hidden.
"""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from gentle_rain.challenge import ChallengeService
from gentle_rain.database.connection import Database
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.participants import Invoker
from gentle_rain.sessions.kinds import DAILY_OPTIONS, PRIVATE_OPTIONS, StartRequest
from gentle_rain.sessions.models import get_choices
from tests.service_harness import FastServiceHarness, make_invoker

MEMBERS = [make_invoker(number) for number in range(2)]
members, indexes = st.sampled_from(MEMBERS), st.integers(0, 99)
actions = st.sampled_from(["leave it", "one tile", "finish", "finish"])


@dataclass
class GameModel:
    id: int
    owner: Invoker
    day: date | None = None
    """The date of the daily whose shuffle this game uses."""
    is_daily: bool = False
    counts_for: date | int | None = None
    """The daily's date or the challenge's id whose attempt a tile in this game would use."""
    is_attempt: bool = False
    has_tile: bool = False
    state: str = "open"
    order: tuple[int, ...] = ()

    def expired(self, now):
        return self.is_daily and now >= get_next_day_time(self.day, 3)

    def is_accessible_to(self, invoker):
        return self.is_attempt or invoker == self.owner

    def is_unrevealed(self, now):
        return self.day is not None and now < get_next_day_time(self.day, 15)


def get_next_day_time(day, hour):
    return datetime.combine(day + timedelta(days=1), time(hour, tzinfo=UTC))


class AttemptMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.loop, self.stack = asyncio.new_event_loop(), AsyncExitStack()
        path = Path(self.stack.enter_context(TemporaryDirectory())) / "rain.db"
        self.harness = FastServiceHarness(
            self.run_coroutine(self.stack.enter_async_context(Database.open(path)))
        )
        self.challenges = ChallengeService(self.harness.database, self.harness.get_time)
        self.games, self.attempts, self.challenge_origins = [], {}, {}

    def teardown(self):
        self.run_coroutine(self.stack.aclose())
        self.loop.close()

    def run_coroutine(self, coroutine):
        return self.loop.run_until_complete(coroutine)

    def catch_user_error(self, use_case):
        try:
            self.run_coroutine(use_case)
        except UserError as user_error:
            return user_error

    def get_session(self, game):
        return self.run_coroutine(self.harness.session_finder.get_session(game.id))

    def filter_games(self, state, owner=None):
        return [game for game in self.games if game.state == state and owner in (None, game.owner)]

    def has_open_attempt(self, invoker, played):
        game = self.attempts.get((invoker, played))
        return game is not None and game.state == "open" and not game.expired(self.harness.now)

    def can_view(self, invoker, game):
        over = (invoker, game.day) in self.attempts and not self.has_open_attempt(invoker, game.day)
        return game.is_accessible_to(invoker) and (over or not game.is_unrevealed(self.harness.now))

    def start_private_game(self, invoker, request, action, **fields):
        """Start a private non-daily game for `invoker`, after ending their previous one."""
        old = next((game for game in self.filter_games("open", invoker) if not game.is_daily), None)
        if old:
            self.run_coroutine(
                self.harness.session_service.end_session(
                    invoker, self.get_session(old).ref, confirmed=True
                )
            )
            old.state = "ended"
        started = self.run_coroutine(self.harness.start_service.start_session(invoker, request))
        self.games.append(game := GameModel(started.session.id, invoker, **fields))
        self.play_game(game, action)

    def play_game(self, game, action):
        if action == "leave it":
            return
        session, owner = self.get_session(game), game.owner
        game.order = session.game.order
        played = (o.order for o in self.games if o.owner == owner and o.has_tile)
        is_replay = not game.is_daily and game.order in played
        if not game.has_tile and game.counts_for and not is_replay:
            game.is_attempt = self.attempts.setdefault((owner, game.counts_for), game) is game
        game.has_tile = True
        if action == "finish":
            session = self.run_coroutine(self.harness.finish_game(session, [owner]))
        else:
            session = self.run_coroutine(
                self.harness.session_service.play_move(
                    owner, session.ref, next(iter(get_choices(session.game)))
                )
            )
        if not session.is_open:
            game.state = "finished"
            _, result = self.run_coroutine(
                self.harness.history.get_finished_session(owner, game.id)
            )
            assert result.ranked == (
                game.is_daily and game.is_attempt and not game.expired(self.harness.now)
            )

    @initialize()
    def create_fresh_challenge(self):
        order = self.harness._take_tile_order()
        self.challenge_origins[
            self.run_coroutine(
                self.challenges.create_challenge(MEMBERS[0], order, allows_groups=True)
            )
        ] = None

    @rule(invoker=members, action=actions)
    def open_daily(self, invoker, action):
        now, today = self.harness.now, self.harness.now.date()
        open_dailies = [game for game in self.filter_games("open", invoker) if game.is_daily]
        old = [o for o in open_dailies if o.day != today and (o.expired(now) or not o.has_tile)]
        started = self.run_coroutine(
            self.harness.start_service.start_session(invoker, StartRequest(DAILY_OPTIONS))
        )
        assert started.expired == any(game.has_tile for game in old)
        for game in old:
            game.state = "ended"
        game = next((game for game in open_dailies if game.day == today), None)
        assert (started.session.id == game.id) if game else (started.session.id > len(self.games))
        if game is None:
            self.games.append(game := GameModel(started.session.id, invoker, today, True, today))
        self.play_game(game, action)

    @rule(invoker=members, index=indexes, action=actions)
    def attempt_challenge(self, invoker, index, action):
        shared_shuffle_id = list(self.challenge_origins)[index % len(self.challenge_origins)]
        self.start_private_game(
            invoker,
            StartRequest(PRIVATE_OPTIONS, challenge=shared_shuffle_id),
            action,
            counts_for=shared_shuffle_id,
        )

    @precondition(lambda self: self.filter_games("finished"))
    @rule(invoker=members, index=indexes, action=actions)
    def retry_game(self, invoker, index, action):
        game = (finished := self.filter_games("finished"))[index % len(finished)]
        if self.can_view(invoker, game):
            self.start_private_game(
                invoker, StartRequest(PRIVATE_OPTIONS, retry=game.id), action, day=game.day
            )
        else:
            old = next((o.id for o in self.filter_games("open", invoker) if not o.is_daily), None)
            request = StartRequest(PRIVATE_OPTIONS, retry=game.id, replacing=old)
            error_code = self.catch_user_error(
                self.harness.start_service.start_session(invoker, request)
            ).code
            unrevealed_codes = ErrorCode.PLAY_IT_FIRST, ErrorCode.ATTEMPT_IN_PLAY
            assert error_code in (
                unrevealed_codes if game.is_accessible_to(invoker) else [ErrorCode.NO_FINISHED_GAME]
            )

    @precondition(lambda self: any(game.day for game in self.filter_games("finished")))
    @rule(index=indexes)
    def create_challenge_from_daily(self, index):
        game = (dailies := [o for o in self.filter_games("finished") if o.day])[
            index % len(dailies)
        ]
        creation = self.challenges.create_challenge(
            game.owner, self.get_session(game), allows_groups=True
        )
        if game.is_unrevealed(self.harness.now):
            assert self.catch_user_error(creation).code is ErrorCode.NOT_REVEALED
        else:
            self.challenge_origins[shared_shuffle_id := self.run_coroutine(creation)] = game
            self.attempts[game.owner, shared_shuffle_id] = game

    @precondition(lambda self: self.filter_games("open"))
    @rule(index=indexes, action=actions)
    def continue_game(self, index, action):
        self.play_game((games := self.filter_games("open"))[index % len(games)], action)

    @rule(hours=st.sampled_from([3, 12, 15, 27]))
    def advance_clock(self, hours):
        self.harness.advance_clock(hours=hours)

    @invariant()
    def check_statuses_and_open_session_list(self):
        assert [self.get_session(game).status for game in self.games] == [
            o.state for o in self.games
        ]
        for invoker in MEMBERS:
            live = {
                o.id for o in self.filter_games("open", invoker) if not o.expired(self.harness.now)
            }
            assert {
                session.id
                for session in self.run_coroutine(
                    self.harness.session_finder.list_open_sessions(invoker)
                )
            } == live

    @invariant()
    def check_challenge_lists_only_first_attempts(self):
        for shared_shuffle_id in self.challenge_origins:
            attempts = [
                game for (_, played), game in self.attempts.items() if played == shared_shuffle_id
            ]
            results = self.run_coroutine(self.challenges.get_challenge(shared_shuffle_id)).results
            expected = {o.id for o in attempts if o.state == "finished" and o.is_attempt}
            assert {e.game_id for e in results} == expected

    @invariant()
    def check_only_practice_and_unrevealed_dailies_are_hidden(self):
        for game in self.filter_games("finished"):
            for invoker in MEMBERS:
                error = self.catch_user_error(
                    self.harness.history.get_viewable_session(invoker, game.id)
                )
                assert (error is None) == self.can_view(invoker, game)


TestAttemptMachine = AttemptMachine.TestCase
TestAttemptMachine.settings = settings(max_examples=12, stateful_step_count=25)
