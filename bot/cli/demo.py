"""`gentle-rain demo`: the real bot, database and renderer, in a simulated Discord in a browser."""

import asyncio
import logging
import signal
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import discord

from bot.bot import GentleRainBot
from bot.cogs.base import BaseCog
from bot.cogs.help.welcome import build_welcome_message
from bot.exits import CommandError
from bot.interactions import routes
from bot.interactions.context import Context
from bot.interactions.custom_ids import Route
from bot.interactions.router import button
from bot.locales import catalogues
from bot.messaging.channel import ChannelMessenger
from bot.messaging.message_spec import Button
from bot.runtime.monitoring import configure_logging
from gentle_rain.daily_post import schedule
from gentle_rain.daily_post.schedule import Schedule
from gentle_rain.database.connection import Database
from gentle_rain.game import guide
from gentle_rain.game.players import create_greedy_player, shuffle_deck
from gentle_rain.participants import ChannelRef, Invoker, Permission
from gentle_rain.sessions.history import HistoryService
from gentle_rain.sessions.kinds import DAILY_OPTIONS, GameOptions, Seating, StartRequest
from gentle_rain.sessions.models import get_move_choice
from gentle_rain.sessions.service import SessionService
from gentle_rain.sessions.start import StartService
from gentle_rain.settings import DEFAULT_TURN_TIMEOUT, ScopeSettings
from render.lessons import draw_emoji

try:
    import simcord
    from simcord.backend.cdn import CDN_BASE
    from simcord.preview import Preview
    from simcord.preview._server import PreviewServer
except ImportError:
    raise CommandError(
        "the demo needs an extra; in the project's directory, run pip install '.[demo]'"
    ) from None

MEMBERS = ("Willow", "Reed", "Fern", "Moss")
PAST_PLAYERS = ("Heron", "Otter")
"""Further names for past games, so that the leaderboards run to several pages."""
PAST_CHANNEL = 1
DEMO_CLOCK = Route[[bool]]("demo-clock")
DEMO_WEEK = Route[[]]("demo-week")

INSTRUCTIONS = """\
The demo is ready. Open this address in your browser:

    {url}

Tap a number under the morning's lake to place a tile.
"Start a lake" begins one of your own, and "Play today's lake" a private one.
"Viewing as", at the top, switches between Willow, Reed, Fern and Moss.
Willow manages the server, and can tap "Set up" to change its settings.
To send a command, type /rain start in the message box, press Enter, and click the send arrow.
The buttons under "The demo's clock" move time on, to show a nudge, or a morning post and its lake.
"A week of lakes" has the four share a lake a day, and shows how their pond has grown.
A post that comes while you wait in real time appears when you click "Refresh".
The page can't show threads, so the bot makes none here, and challenges are played alone.
Nothing is kept. Ctrl+C stops the demo."""

SCRIPT_PATCHES = {
    # Discord shows a plain message's picture above its buttons.
    "messages.js": (
        "root.append(list);",
        'root.insertBefore(list, root.querySelector(":scope > .message-components"));',
    ),
    # Discord doesn't show a pick from one menu in the menu that replaces it.
    "app.js": (
        "surfaces.outcome(action);",
        'surfaces.outcome(action); if (action.kind === "select") selections.reset();',
    ),
}


class DemoClock:
    """A clock that returns the real time plus the offset `ahead`."""

    ahead = timedelta()

    def __call__(self) -> datetime:
        return datetime.now(UTC) + self.ahead


now = DemoClock()


def main(args: Namespace) -> int:
    """Run the demo with a temporary database until it is stopped, and return the exit code."""
    configure_logging("WARNING")
    logging.getLogger("discord.state").setLevel("ERROR")  # warns of a client that simcord probes
    with TemporaryDirectory() as directory, suppress(KeyboardInterrupt, asyncio.CancelledError):
        patch_preview_scripts(Path(directory))
        asyncio.run(_run_demo(Path(directory) / "demo.db", args.port, args.past_games))
    return 0


def patch_preview_scripts(directory: Path) -> None:
    """Write patched copies of the preview's scripts to `directory`, and serve those.

    simcord has no option for this, so the function modifies its private `_STATIC_FILES`.
    """
    for name, (original, replacement) in SCRIPT_PATCHES.items():
        script = (files("simcord.preview") / "static" / name).read_text(encoding="utf-8")
        (directory / name).write_text(script.replace(original, replacement), encoding="utf-8")
        PreviewServer._STATIC_FILES[f"/{name}"] = str(directory / name)


async def _run_demo(path: Path, port: int | None, past_games: int | None) -> None:
    if task := asyncio.current_task():
        with suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    # Load the catalogues first, because the simulator allows the bot only five seconds to start.
    for name in catalogues.list_languages():
        catalogues.get_localizer(name)
    async with Database.open(path) as database:
        client = GentleRainBot(database, now, ticks=False)
        try:
            async with simcord.run(client, shard_count=1, settle_timeout=60) as env:
                channel, viewers = await create_demo_guild(env)
                users = [*(viewer.user for viewer in viewers), *map(env.create_user, PAST_PLAYERS)]
                invokers = [
                    Invoker(u.id, u.name, ChannelRef(env.guild.id, channel.id)) for u in users
                ]
                if past_games != 0:
                    await create_past_games(client, invokers, past_games or 0)
                _sync_simulator_clock(env)
                await post_intro_messages(client, invokers[0], invokers[1 : len(MEMBERS)])
                # The simulator doesn't store emoji images, so pass them to its page.
                emoji = {
                    f"{CDN_BASE}/emojis/{uploaded.id}.png": (f"{lily}.png", draw_emoji(lily))
                    for lily, uploaded in client.sender.emoji.items()
                }
                async with env.preview(
                    channel, viewers=viewers, layout="channel", assets=emoji, port=port
                ) as preview:
                    print(INSTRUCTIONS.format(url=preview.url), flush=True)
                    await _sync_clock_until_closed(client, env, preview)
        except (OSError, simcord.SetupError) as error:
            raise CommandError(f"the demo can't start: {error}") from None
        finally:
            await client.stop_services(grace=0)


async def create_demo_guild(
    env: simcord.Env,
) -> tuple[simcord.ChannelHandle, list[simcord.MemberActor]]:
    """Create the simulated guild, and return its channel and its members."""
    env.backend.bot_user.name = "Gentle Rain"
    guild = env.create_guild("The Lakeside")
    # The simulator's page can't show a thread, so the bot is not to offer one.
    no_threads = discord.PermissionOverwrite(create_public_threads=False)
    channel = guild.create_text_channel(
        "lake", topic="Type /rain start", overwrites={guild.default_role: no_threads}
    )
    permissions = discord.Permissions(manage_guild=True, manage_messages=True)
    manager_role = guild.create_role("Keeper", permissions=permissions)
    viewers = [
        guild.add_member(env.create_user(name), roles=[manager_role] if name == MEMBERS[0] else [])
        for name in MEMBERS
    ]
    report_last_public_message(env)
    await env.settle()
    return channel, viewers


def report_last_public_message(env: simcord.Env) -> None:
    """Make each interaction's `last_message_id` skip ephemeral messages, which simcord counts."""

    def correct_payload(event: str, payload: Any) -> None:
        if event == "INTERACTION_CREATE":
            messages = env.backend.messages[int(payload["channel_id"])].values()
            ephemeral_flag = discord.MessageFlags(ephemeral=True).value
            public_ids = [message.id for message in messages if not message.flags & ephemeral_flag]
            payload["channel"]["last_message_id"] = str(max(public_ids)) if public_ids else None

    env.backend.subscribers.insert(0, correct_payload)


async def create_past_games(bot: GentleRainBot, invokers: list[Invoker], past_games: int) -> None:
    """Fill the database with `past_games` finished games played by `invokers`.

    Also add finished daily games for the last three days, even if `past_games` is 0.
    """
    started_at = bot.clock()
    if past_games:
        print(f"Playing {past_games} past games…", flush=True)
        await play_past_games(bot.database, _move_to_past_channel(invokers), past_games, started_at)
    await play_past_dailies(bot.database, invokers, started_at)


def _move_to_past_channel(invokers: Sequence[Invoker]) -> list[Invoker]:
    """Return copies of `invokers` whose channel id is the placeholder `PAST_CHANNEL`.

    Generated games are stored under that id, so that the bot never posts their results in the
    demo's visible channel.
    """
    return [
        replace(m, channel_ref=replace(m.channel_ref, channel_id=PAST_CHANNEL)) for m in invokers
    ]


async def post_intro_messages(
    bot: GentleRainBot, invoker: Invoker, teammates: Sequence[Invoker] = ()
) -> None:
    """Post the demo's opening messages in the channel of `invoker`.

    They are the welcome, the daily announcement with its shared game, and the buttons that advance
    the clock. The guild's settings are then reset to their defaults. `invoker` and `teammates`
    become the players in `DemoClockCog.play_week`.
    """
    await ChannelMessenger(bot.sender, invoker.channel_ref).post_message(
        build_welcome_message(catalogues.get_localizer("en"))
    )
    manager, defaults = replace(invoker, permissions=Permission.MANAGE), ScopeSettings()
    due_now = replace(defaults, daily_channel=invoker.channel_ref.channel_id)
    await bot.settings_service.update_settings(manager, lambda _: due_now)
    await bot.daily_post_service.request_post_now(manager)
    await asyncio.gather(*bot.scheduler.start_due_jobs())
    await bot.settings_service.update_settings(manager, lambda _: defaults)
    async with bot.database.begin_transaction() as db:  # as if today had had no post
        await schedule.save_schedule(db, Schedule(invoker.channel_ref.scope_id, bot.clock().date()))
    await bot.add_cog(DemoClockCog(bot, [invoker, *teammates]))
    clock_buttons = (
        Button("⏩ Five minutes", DEMO_CLOCK.build_custom_id(False)),
        Button("⏩ Next morning", DEMO_CLOCK.build_custom_id(True)),
        Button("⏩ A week of lakes", DEMO_WEEK.build_custom_id()),
    )
    await ChannelMessenger(bot.sender, invoker.channel_ref).post_message(
        ["**The demo's clock**", clock_buttons]
    )


class DemoClockCog(BaseCog):
    """The buttons that advance the demo's clock."""

    def __init__(self, bot: GentleRainBot, invokers: Sequence[Invoker]) -> None:
        super().__init__(bot)
        self._invokers = _move_to_past_channel(invokers)
        self._rng = Random(0)

    @button(DEMO_WEEK)
    async def play_week(self, ctx: Context) -> None:
        """Simulate a week of play, and advance the demo's clock by seven days.

        Store one finished multiplayer game for each of those days. Reply with the guild's pond, the
        picture that accumulates the blossoms of its finished games.
        """
        options, rng = GameOptions(seating=Seating.ANYONE), self._rng
        for days in range(1, 8):
            team = rng.sample(self._invokers, min(rng.choice((2, 3, 4)), len(self._invokers)))
            await _play_past_game(self.bot.database, options, team, now() + timedelta(days), rng)
        await self.bot.router.call_handler(ctx, routes.POND)
        now.ahead += timedelta(weeks=1)  # last, because this expires the interaction's token

    @button(DEMO_CLOCK)
    async def advance_demo_clock(self, ctx: Context, to_daily_post: bool) -> None:
        """Move the demo's clock forward by the length of one turn timeout.

        With `to_daily_post`, move it to the time of the next daily announcement instead. The
        announcement goes to the invoker's channel, unless another channel is configured.
        """
        bot, delta = self.bot, DEFAULT_TURN_TIMEOUT
        if to_daily_post:
            manager, channel_id = (
                replace(ctx.invoker, permissions=Permission.MANAGE),
                ctx.invoker.channel_ref.channel_id,
            )
            await bot.settings_service.update_settings(
                manager, lambda s: replace(s, daily_channel=s.daily_channel or channel_id)
            )
            settings = await bot.settings_service.get_settings(ctx.invoker.channel_ref.scope_id)
            delta = (
                settings.get_daily_post_time(settings.get_local_date(now()) + timedelta(days=1))
                - now()
            )
        now.ahead += delta
        bot.scheduler.start_due_jobs()  # not awaited, because a daily post waits for this click


def _sync_simulator_clock(env: simcord.Env) -> None:
    """Advance the Discord simulator's clock to the demo's current time.

    The simulator uses its clock for relative timestamps, and never advances it by itself.
    """
    env.backend.advance_clock(max(0, (now() - env.now()).total_seconds()))


async def _sync_clock_until_closed(bot: GentleRainBot, env: simcord.Env, preview: Preview) -> None:
    closed = asyncio.ensure_future(preview.wait_closed())
    while not closed.done():
        _sync_simulator_clock(env)
        bot.scheduler.start_due_jobs()
        preview.capture_time = env.now()
        await asyncio.wait([closed], timeout=0.5)


DAILY_EVERY = 6
"""Every sixth past game is a daily, on consecutive days that end yesterday."""
PLAYERS_BY_DAYS_AGO = {3: 1, 2: 2, 1: 6}


async def play_past_games(
    database: Database, invokers: Sequence[Invoker], count: int, now: datetime
) -> None:
    """Play `count` seeded games with random teams of `invokers`, dated before `now`."""
    rng = Random(0)
    for number in range(count):
        team = rng.sample(invokers, rng.choice((1, 1, 2, 2, 3, 5)))
        if number % DAILY_EVERY == 0:
            options, team, days_ago = DAILY_OPTIONS, team[:1], 1.0 + number // DAILY_EVERY
        else:
            options, days_ago = GameOptions(seating=Seating.ANYONE), 60 * rng.random() ** 2
        await _play_past_game(database, options, team, now - timedelta(days=days_ago), rng)


async def play_past_dailies(database: Database, invokers: Sequence[Invoker], now: datetime) -> None:
    """Fill the demo's database with finished daily games for the past days in
    `PLAYERS_BY_DAYS_AGO`.

    Today's daily game is left for the user to play.
    """
    rng = Random(0)
    for days_ago, players in PLAYERS_BY_DAYS_AGO.items():
        for invoker in rng.sample(invokers, min(players, len(invokers))):
            await _play_past_game(
                database, DAILY_OPTIONS, [invoker], now - timedelta(days=days_ago), rng
            )


async def _play_past_game(
    database: Database, options: GameOptions, team: list[Invoker], played_at: datetime, rng: Random
) -> None:
    """Play one game for `team`, and store it in the demo's database with the time `played_at`.

    The game gets a random skill level. That is the probability that a move comes from the bot's AI
    player instead of a simple greedy strategy.
    """
    session_service, history = (
        SessionService(database, lambda: played_at),
        HistoryService(database, lambda: played_at),
    )
    start_service = StartService(database, lambda: played_at, lambda: shuffle_deck(rng))
    session = (await start_service.start_session(team[0], StartRequest(options))).session
    skill, greedy = rng.random(), create_greedy_player(rng)
    while session.is_open:
        game = session.game
        move = guide.choose(guide.View.of(game)) if rng.random() < skill else greedy(game)
        choice = get_move_choice(game, move)
        session = await session_service.play_move(
            team[len(game.lake.tiles) % len(team)], session.ref, choice
        )
    if (await history.get_result(session.id)).par is None:  # a daily's players share one par
        await history.set_par(session.id, guide.par(session.game.order))
