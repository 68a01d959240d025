"""Claims each daily post and its lake once per date, and summarizes the previous day."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from math import inf
from sqlite3 import Row

from aiosqlite import Connection

from gentle_rain import members, streaks
from gentle_rain.base_service import DAY, BaseService
from gentle_rain.daily_post import schedule
from gentle_rain.daily_post.schedule import (
    MAX_INACTIVE_DAYS,
    MAX_RETRY_DELAY,
    MIN_RETRY_DELAY,
    Schedule,
    StopReason,
)
from gentle_rain.database import metadata
from gentle_rain.database.connection import execute_sql, to_ms
from gentle_rain.leaderboard import pages, together
from gentle_rain.leaderboard.pages import Period
from gentle_rain.participants import ChannelRef, Invoker, Player
from gentle_rain.pond.service import Pond, PondService
from gentle_rain.sessions.kinds import DAILY_GRACE_PERIOD
from gentle_rain.sessions.repository import IS_USED_SQL
from gentle_rain.sessions.results import decode_team
from gentle_rain.settings import ScopeSettings, fetch_settings, require_manager
from gentle_rain.streaks import compute_streak


@dataclass(frozen=True, slots=True)
class DailyPost:
    """A guild's announcement of the daily game for one date, which is due to be sent."""

    scope_id: int
    channel_id: int
    day: date
    settings: ScopeSettings
    is_first: bool


@dataclass(frozen=True, slots=True)
class DueLake:
    """A pending request to post a public game after a guild's daily announcement.

    The announcement was sent to `channel_ref` at `posted_at`.
    """

    channel_ref: ChannelRef
    posted_at: datetime

    @property
    def scope_id(self) -> int:
        return self.channel_ref.scope_id


@dataclass(frozen=True, slots=True)
class NameList:
    """The players to list by name, and the number omitted for lack of space."""

    players: tuple[Player, ...]
    omitted_count: int


@dataclass(frozen=True, slots=True)
class PodiumStep:
    """One line of a top-scores list: a rank, its score, and the players tied at that rank."""

    rank: int
    score: int
    names: NameList


@dataclass(frozen=True, slots=True)
class SharedGamesSummary:
    """The totals and top players of a guild's multiplayer games over one day or one month."""

    total: together.SharedTotal
    earned: tuple[PodiumStep, ...]
    """The players, by the blossoms that they earned on the Together board."""


@dataclass(frozen=True, slots=True)
class DaySummary:
    """A guild's results from yesterday, to be shown in today's announcement of the daily game."""

    players: int
    """The number of players who finished a first attempt in time, with or without a hint."""
    podium: tuple[PodiumStep, ...]
    others: NameList
    """The players who are not on the podium, in the order in which they finished."""
    pond: Pond
    """The pond as it is now."""
    streak: int
    week: tuple[PodiumStep, ...]
    """The week's podium, if yesterday was the last day of a week."""
    shared: SharedGamesSummary | None
    month: SharedGamesSummary | None
    """The whole month's shared games, if yesterday was the last day of a month."""
    is_final: bool
    """False while a game started yesterday can still rank."""
    par: int | None
    without_par: tuple[int, tuple[int, ...]] | None
    """The id and shuffle of one of yesterday's games, if par has not been computed yet."""

    @property
    def named_players(self) -> list[Player]:
        """Every player whom the summary lists by name."""
        earned = (step for span in (self.shared, self.month) if span for step in span.earned)
        lists = self.others, *(step.names for step in (*self.podium, *self.week, *earned))
        return [player for names in lists for player in names.players]


async def _has_played_since(db: Connection, scope_id: int, started_at: datetime) -> bool:
    sql = f"""SELECT 1 FROM games WHERE community_id = ? AND moved_at >= ? AND {IS_USED_SQL}
              ORDER BY id DESC LIMIT 1"""
    return bool(await execute_sql(db, sql, (scope_id, to_ms(started_at))))


async def _fetch_daily_entries(db: Connection, scope_id: int, day: date) -> list[Row]:
    """Return a row for each result of the daily game of `day` in the guild `scope_id`.

    Practice games, late finishes and results removed by a manager are omitted. The rows are in
    order of finishing, with the columns game_id, score, team, leaderboard, par and shuffle.
    """
    return await execute_sql(
        db,
        f"""SELECT game_id, score, team, leaderboard, rounds.par, rounds.shuffle FROM rounds
           CROSS JOIN games ON round_id = rounds.id CROSS JOIN results ON game_id = games.id
           WHERE day = ? AND games.community_id = ? AND {streaks.IS_ON_TIME_SQL}
           ORDER BY finished_at, game_id""",
        (day.isoformat(), scope_id),
    )


NONCE_LIFETIME = timedelta(minutes=2)
"""How long Discord is assumed to deduplicate a nonce. Its documentation says "a few minutes"."""
PODIUM_RANKS = 3
MAX_NAMED_PLAYERS = 40
MAX_WINNER_NAMES = 10
MAX_SHARED_GAME_NAMES = 20

PlayersByRank = dict[tuple[int, int], list[int]]
"""The players at each rank and score."""


class DailyPostService(BaseService):
    """Schedules each guild's announcement of the daily game, and computes its content."""

    async def get_schedule(self, scope_id: int) -> Schedule | None:
        async with self.database.acquire_writer() as db:
            return await schedule.fetch_schedule(db, scope_id)

    async def request_post_now(self, invoker: Invoker) -> None:
        """Reschedule today's daily post in the invoker's guild so that it is sent immediately.

        Do nothing if the post is disabled, already sent or about to be sent. Raise `UserError` if
        `invoker` is not a guild manager.
        """
        require_manager(invoker)
        scope_id, now = invoker.channel_ref.scope_id, self.clock()
        async with self.database.begin_transaction() as db:
            today = (await fetch_settings(db, scope_id)).get_local_date(now)
            post_schedule = await schedule.fetch_schedule(db, scope_id)
            if post_schedule and post_schedule.can_post_now(today, now):
                await schedule.save_schedule(
                    db, replace(post_schedule, since=today, requested_day=today, due_at=now)
                )

    async def claim_due_post(self) -> DailyPost | None:
        """Return the next daily post that the caller should send, or None if no post is due.

        The returned post is reserved for `MIN_RETRY_DELAY`. It then becomes due again, unless the
        caller has recorded a success or a failure.
        """
        while await schedule.fetch_next_due(self.database.reader, now := self.clock()):
            async with self.database.begin_transaction() as db:
                post_schedule = await schedule.fetch_next_due(db, now)
                if post_schedule and (daily_post := await _claim_post(db, post_schedule, now)):
                    return daily_post
        return None

    async def mark_sending(self, daily_post: DailyPost) -> bool:
        """Record that `daily_post` is about to be sent, and return True.

        Return False instead if the post must be dropped, because the guild's settings have changed
        or a post for that date was already sent.
        """
        now = self.clock()
        async with self.database.begin_transaction() as db:
            post_schedule = await schedule.fetch_schedule(db, daily_post.scope_id)
            settings = await fetch_settings(db, daily_post.scope_id)
            if (
                post_schedule is None
                or settings != daily_post.settings
                or post_schedule.has_posted(daily_post.day)
            ):
                return False
            await schedule.save_schedule(
                db, replace(post_schedule, sending_day=daily_post.day, sending_at=now)
            )
        return True

    async def mark_posted(self, daily_post: DailyPost) -> DueLake | None:
        """Record that the announcement `daily_post` was sent, and schedule the next one.

        Return a `DueLake`, which tells the caller to post a public game after the announcement.
        Return None if the schedule was deleted, or its channel changed, during the send.
        """
        now = self.clock()
        async with self.database.begin_transaction() as db:
            post_schedule = await schedule.fetch_schedule(db, daily_post.scope_id)
            if post_schedule is None:
                return None
            settings = await fetch_settings(db, daily_post.scope_id)
            post_schedule = post_schedule.mark_posted(daily_post.day).plan_next_post(settings, now)
            if settings.daily_channel != daily_post.channel_id:
                await schedule.save_schedule(db, post_schedule)
                return None
            return await _claim_lake(db, replace(post_schedule, posted_at=now), now)

    async def claim_due_lake(self) -> DueLake | None:
        """Return the next public game to post after a daily announcement, or None if none is due.

        These are the games that a crash or a failed send left unposted. The returned game becomes
        due again after a backoff, unless the caller calls `mark_lake_done`.
        """
        while await schedule.fetch_next_lake_due(self.database.reader, now := self.clock()):
            async with self.database.begin_transaction() as db:
                post_schedule = await schedule.fetch_next_lake_due(db, now)
                if post_schedule and (due_lake := await _claim_lake(db, post_schedule, now)):
                    return due_lake
        return None

    async def mark_lake_done(self, due_lake: DueLake) -> None:
        """Stop retrying `due_lake`, the posting of a public game after a daily announcement."""
        async with self.database.begin_transaction() as db:
            if post_schedule := await schedule.fetch_schedule(db, due_lake.scope_id):
                await schedule.save_schedule(db, replace(post_schedule, lake_due_at=None))

    async def schedule_retry(self, daily_post: DailyPost) -> None:
        """Reschedule the failed `daily_post` with exponential backoff."""

        def apply_backoff(post_schedule: Schedule) -> Schedule:
            delay = min(MIN_RETRY_DELAY * 2 ** min(post_schedule.failures, 16), MAX_RETRY_DELAY)
            return replace(
                post_schedule, due_at=self.clock() + delay, failures=post_schedule.failures + 1
            )

        await self._record_failure(daily_post, apply_backoff)

    async def mark_channel_deleted(self, daily_post: DailyPost) -> None:
        """Stop the schedule of `daily_post`, because its channel no longer exists."""
        await self._record_failure(
            daily_post, lambda post_schedule: post_schedule.mark_stopped(StopReason.CHANNEL_GONE)
        )

    async def _record_failure(
        self, daily_post: DailyPost, change: Callable[[Schedule], Schedule]
    ) -> None:
        async with self.database.begin_transaction() as db:
            if post_schedule := await schedule.fetch_schedule(db, daily_post.scope_id):
                settings = await fetch_settings(db, daily_post.scope_id)
                if (
                    post_schedule.due_at
                    and settings == daily_post.settings
                    and not post_schedule.has_posted(daily_post.day)
                ):
                    post_schedule = change(post_schedule)
                await schedule.save_schedule(
                    db, replace(post_schedule, sending_day=None, sending_at=None)
                )

    async def get_yesterday_summary(self, daily_post: DailyPost) -> DaySummary:
        db, scope_id, day = self.database.reader, daily_post.scope_id, daily_post.day - DAY
        entries = await _fetch_daily_entries(db, scope_id, day)
        ranked = [entry for entry in entries if entry["leaderboard"]]
        finishers = dict.fromkeys(
            player for entry in entries for player in decode_team(entry["team"])
        )
        steps = _rank_results(
            [(entry["score"], decode_team(entry["team"])) for entry in ranked],
            _get_max_podium_rank(len(finishers)),
        )
        on_podium = {player for team in steps.values() for player in team}
        others = [player for player in finishers if player not in on_podium]
        par = ranked[0]["par"] if ranked else None
        played_days = await streaks.fetch_scope_days(db, scope_id, before=daily_post.day)
        month = None
        if daily_post.day.day == 1:
            month = await _summarize_shared_games(
                db, daily_post, day.replace(day=1), MAX_WINNER_NAMES, max_rank=1
            )
        return DaySummary(
            players=len(finishers),
            podium=await _build_podium(db, steps, MAX_NAMED_PLAYERS),
            others=await _fetch_names(db, others, MAX_NAMED_PLAYERS - len(on_podium)),
            pond=await PondService(self.database, self.clock).get_pond(scope_id),
            streak=compute_streak(daily_post.day, played_days).current,
            week=await _fetch_week_podium(db, scope_id, daily_post.day),
            shared=await _summarize_shared_games(db, daily_post, day, MAX_SHARED_GAME_NAMES),
            month=month,
            is_final=self.clock()
            >= daily_post.settings.get_day_start(daily_post.day) + DAILY_GRACE_PERIOD,
            par=par,
            without_par=(ranked[0]["game_id"], tuple(json.loads(ranked[0]["shuffle"])))
            if ranked and par is None
            else None,
        )


async def _claim_post(db: Connection, post_schedule: Schedule, now: datetime) -> DailyPost | None:
    settings = await fetch_settings(db, post_schedule.scope_id)
    if (
        post_schedule.sending_day
        and post_schedule.sending_at
        and now - post_schedule.sending_at > NONCE_LIFETIME
    ):
        # The bot died while sending. The post probably arrived, and a repeat would ping again.
        post_schedule = replace(
            post_schedule.mark_posted(post_schedule.sending_day),
            posted_at=post_schedule.sending_at,
            lake_due_at=now,
        )
    today = settings.get_local_date(now)
    restored_at = await metadata.get_time(db, metadata.RESTORED_AT)
    if restored_at and settings.get_daily_post_time(today) <= restored_at <= now:
        post_schedule = post_schedule.mark_posted(
            today
        )  # the backup may be older than today's post
    post_schedule = post_schedule.plan_next_post(settings, now)
    if settings.daily_channel is None or post_schedule.due_at is None or post_schedule.due_at > now:
        await schedule.save_schedule(db, replace(post_schedule, failures=0))
        return None
    inactivity_cutoff = today - MAX_INACTIVE_DAYS * DAY
    if post_schedule.since <= inactivity_cutoff and not await _has_played_since(
        db, post_schedule.scope_id, settings.get_day_start(inactivity_cutoff)
    ):
        await schedule.save_schedule(
            db, replace(post_schedule, since=today).mark_stopped(StopReason.NO_PLAYERS)
        )
        return None
    await schedule.save_schedule(db, replace(post_schedule, due_at=now + MIN_RETRY_DELAY))
    return DailyPost(
        post_schedule.scope_id,
        settings.daily_channel,
        today,
        settings,
        not post_schedule.posted_day,
    )


async def _claim_lake(db: Connection, post_schedule: Schedule, now: datetime) -> DueLake | None:
    """Return a request to post the public game that follows a daily announcement.

    Also save `post_schedule` with a retry, delayed by the announcement's age clamped between
    `MIN_RETRY_DELAY` and `MAX_RETRY_DELAY`. Return None, and schedule no retry, if announcements
    are disabled or none was sent today.
    """
    settings, posted_at = await fetch_settings(db, post_schedule.scope_id), post_schedule.posted_at
    if not (
        settings.daily_channel
        and posted_at
        and settings.get_local_date(posted_at) == settings.get_local_date(now)
    ):
        await schedule.save_schedule(db, replace(post_schedule, lake_due_at=None))
        return None
    delay = min(max(now - posted_at, MIN_RETRY_DELAY), MAX_RETRY_DELAY)
    await schedule.save_schedule(db, replace(post_schedule, lake_due_at=now + delay))
    return DueLake(ChannelRef(post_schedule.scope_id, settings.daily_channel), posted_at)


def _get_max_podium_rank(player_count: int) -> int:
    """Return the last rank that gets a medal: one in the top half of `player_count` players."""
    return min(PODIUM_RANKS, (player_count + 1) // 2)


async def _fetch_week_podium(db: Connection, scope_id: int, today: date) -> tuple[PodiumStep, ...]:
    if Period.DAILY_WEEK.get_first_day(today) != today:
        return ()
    scores = await pages.fetch_week_scores(db, scope_id, today - 7 * DAY)
    steps = _rank_results(
        [(score, [player]) for player, score in scores.items()], _get_max_podium_rank(len(scores))
    )
    return await _build_podium(db, steps, MAX_WINNER_NAMES)


async def _summarize_shared_games(
    db: Connection, daily_post: DailyPost, first_day: date, max_names: int, max_rank: float = inf
) -> SharedGamesSummary | None:
    """Return the totals and top players of a guild's multiplayer games, or None if it had none.

    The period runs from `first_day` through the day before `daily_post.day`. The summary names at
    most `max_names` players, and omits ranks worse than `max_rank`.
    """
    span = together.build_day_span(
        daily_post.scope_id, daily_post.settings, first_day, daily_post.day
    )
    earned = await pages.fetch_member_scores(db, Period.TOGETHER, span)
    steps = _rank_results([(blossoms, [player]) for player, blossoms in earned.items()], max_rank)
    return (
        SharedGamesSummary(
            await together.fetch_total(db, span), await _build_podium(db, steps, max_names)
        )
        if steps
        else None
    )


def _rank_results(results: list[tuple[int, list[int]]], max_rank: float) -> PlayersByRank:
    """Group the players of `results`, pairs of score and team, by rank up to `max_rank`.

    Each item of `results` is a score and the player ids of the team that made it. Ranks worse than
    `max_rank` are omitted. Tied teams share a rank, so two teams at rank 1 are followed by rank 3.
    """
    steps, rank = {}, 1
    for score in sorted({score for score, _ in results}, reverse=True):
        if rank > max_rank:
            break
        teams = [team for team_score, team in results if team_score == score]
        steps[rank, score] = [player for team in teams for player in team]
        rank += len(teams)
    return steps


async def _build_podium(
    db: Connection, steps: PlayersByRank, max_names: int
) -> tuple[PodiumStep, ...]:
    podium = []
    for (rank, score), players in steps.items():
        podium.append(PodiumStep(rank, score, await _fetch_names(db, players, max_names)))
        max_names -= len(players)
    return tuple(podium)


async def _fetch_names(db: Connection, players: list[int], max_names: int) -> NameList:
    listed_ids = players[: max(max_names, 0)]
    players_by_id = await members.fetch_players(db, listed_ids)
    return NameList(
        tuple(players_by_id[player] for player in listed_ids), len(players) - len(listed_ids)
    )
