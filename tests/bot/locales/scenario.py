"""A scenario that triggers most of the bot's messages. Custom ids make it work in any language."""

from datetime import timedelta

from bot.locales.catalogues import get_localizer
from bot.locales.names import format_choice_label
from gentle_rain.game.players import create_greedy_player
from gentle_rain.sessions.models import get_move_choice
from tests.bot.cogs.playing import finish_private_game
from tests.bot.simcord_driver import find_components, is_game_over_message
from tests.limits import BUTTON

MAX_LENGTH_NAMES = [f"{'_*' * 15}{number:02}" for number in range(12)]
"""32 characters each, which escaping nearly doubles."""


class LocaleScenario:
    def __init__(self, driver, code, names=MAX_LENGTH_NAMES):
        self.driver, self.code, self.t = driver, code, get_localizer(code)
        self.host = driver.add_member("host", nick=names[0], manage_guild=True)
        self.members = [
            self.host,
            *(driver.add_member(f"m{n}", nick=n_) for n, n_ in enumerate(names[1:])),
        ]

    async def inspect_message(self, member, message):
        """Do nothing. Override this hook to inspect each message that the scenario reaches."""

    async def invoke_command(self, member, command, /, **options):
        return await self._inspect_reply(
            member, await self.driver.invoke_command(command, member, **options)
        )

    async def click_button(self, member, message, verb, index=0):
        ids = [part.get("custom_id", "") for part in find_components(message, BUTTON)]
        custom_id = [id_ for id_ in ids if id_.split(":")[1:2] == [verb]][index]
        pending_click = member.click(message, custom_id=custom_id)
        return await self._inspect_reply(
            member, await self.driver._wait_for_reply(member, pending_click, message)
        )

    async def _inspect_reply(self, member, message):
        if message:
            await self.inspect_message(member, message)
        return message

    async def run(self):
        await self.driver.env.settle()
        await self.configure_guild()
        await self.play_group_game()
        await self.play_daily()
        await self.trigger_daily_post()

    async def configure_guild(self):
        for member in self.members:
            await self.driver.invoke_command("preferences", member, language=self.code)
        await self.invoke_command(self.host, "preferences")
        await self.invoke_command(self.host, "show")
        await self.invoke_command(self.host, "settings", patience="???")
        await self.invoke_command(
            self.host,
            "settings",
            language=self.code,
            patience=self.t.format_duration(timedelta(minutes=90)),
            daily_channel=self.driver.channel,
        )
        page = await self.invoke_command(self.host, "help")
        for _ in range(6):
            page = await self.click_button(self.host, page, "help", -1)
        await self.click_button(self.host, page, "cancel")

    async def play_group_game(self):
        driver, host, other = self.driver, self.host, self.members[1]
        await self.invoke_command(host, "start")
        await self.inspect_message(host, driver.game_message)
        await self.click_button(other, driver.game_message, "play")
        await self.invoke_command(other, "start")
        for member in self.members[1:]:
            await driver.invoke_command("join", member)
        await self.click_button(other, driver.game_message, "play")
        await self.invoke_command(other, "games")
        await self.invoke_command(other, "end")
        await self.invoke_command(host, "end")
        while not is_game_over_message(driver.game_message):
            session = await driver.get_session()
            if (
                len(session.moved_by) > 9 and session.game.lake.blossoms
            ):  # the remaining moves produce no new text
                await driver.finish_game(self.t)
                break
            current_player = next(m for m in self.members if m.id == session.current_player.user_id)
            if len(session.moved_by) == 9 or (session.game.due and not session.game.lake.blossoms):
                await self.inspect_message(current_player, driver.game_message)
            if len(session.moved_by) == 9:
                await self.click_button(
                    current_player,
                    await self.click_button(current_player, driver.game_message, "closer"),
                    "try",
                )
                await self.click_button(
                    current_player,
                    await self.click_button(current_player, driver.game_message, "more"),
                    "describe",
                )
                await self.invoke_command(current_player, "tiles")
                await self.invoke_command(current_player, "hint")
                await self.invoke_command(current_player, "play", move="???")
            await driver.play_move(current_player, t=self.t)
        game_over_message = driver.game_message
        await self.inspect_message(host, game_over_message)
        page = await self.click_button(host, game_over_message, "ending-more")
        page = await self.click_button(host, page, "review")
        for _ in range(2):
            page = await self.click_button(host, page, "review-page", -1)
        await self.click_button(host, page, "cancel")
        await self.click_button(host, game_over_message, "board")
        await self.invoke_command(host, "stats")
        page = await self.click_button(
            host, await self.click_button(host, game_over_message, "ending-more"), "challenge"
        )
        await self.click_button(host, page, "post-challenge")
        await self.inspect_message(host, driver.get_public_messages()[-1])
        await self.click_button(host, game_over_message, "again")
        await self.inspect_message(host, driver.game_message)

    async def play_daily(self):
        """Play the daily game by clicks and typed moves, using the localized button labels."""
        driver, player = self.driver, self.members[2]
        game_message = await self.invoke_command(player, "daily")
        await self.click_button(player, game_message, "hint")
        while not is_game_over_message(game_message):
            session = await driver.get_latest_session(driver.make_invoker(player))
            if session.game.lake.blossoms:
                game_message = await finish_private_game(driver, player, t=self.t)
                break
            choice = get_move_choice(session.game, create_greedy_player(driver.rng)(session.game))
            label = format_choice_label(self.t, choice)
            if session.game.due:
                await self.click_button(
                    player, await driver.invoke_command("play", player, move=label), "place", -1
                )
            else:
                await driver.click_button(label, player, game_message)
            session = await driver.bot.session_finder.get_session(session.id)
            [game_message] = [
                m
                for m in driver.get_ephemeral_messages(player)
                if m.id == session.message.message_id
            ]
        await self.inspect_message(player, game_message)
        await self.click_button(
            player, await self.click_button(player, game_message, "share"), "post-result"
        )
        await self.inspect_message(player, driver.get_public_messages()[-1])
        await self.click_button(
            player, await self.click_button(player, game_message, "share"), "post-result"
        )
        await self.invoke_command(player, "games")
        await self.invoke_command(player, "leaderboard", period="daily")
        zen = await self.invoke_command(player, "start", mode="zen", who="private")
        for _ in range(3):
            zen = await driver.click_button("1", player, zen)
        await self.inspect_message(player, zen)
        await self.click_button(player, zen, "hint")
        await self.invoke_command(player, "start", who="private")
        await self.invoke_command(player, "tiles")
        await self.click_button(player, await self.invoke_command(player, "privacy"), "ask-forget")

    async def trigger_daily_post(self):
        await self.driver.env.advance_time(34 * 3600)
        await self.driver.run_due_jobs()
        await self.inspect_message(self.host, self.driver.get_public_messages()[-1])
