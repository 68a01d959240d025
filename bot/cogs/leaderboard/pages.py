"""`/rain leaderboard`: its pages and controls, public posts, and the detail page of a game."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta

import discord
from discord import ButtonStyle, SelectOption, app_commands

from bot.cogs.base import BaseCog
from bot.cogs.posting import post_public_message, require_may_post
from bot.interactions import routes
from bot.interactions.commands import build_choices, dispatch_command
from bot.interactions.context import Context
from bot.interactions.custom_ids import MIN_DAY
from bot.interactions.dispatch import auto_defer
from bot.interactions.router import button
from bot.locales.localizer import Localizer, translatable
from bot.locales.markup import (
    format_date,
    format_heading,
    format_relative_time,
    format_subtext,
    join_lines,
)
from bot.locales.names import MAX_NAME_LENGTH, format_player_label, format_player_name, format_team
from bot.messaging.message_spec import (
    MAX_SELECT_OPTIONS,
    Block,
    Button,
    MessageSpec,
    build_select,
    count_utf16_units,
    split_rows,
)
from bot.presentation.buttons import build_daily_button, build_start_button
from bot.presentation.picture import build_lake_image, fetch_ending_light
from bot.presentation.titles import MEDALS
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.leaderboard.pages import (
    BEST_DAYS,
    LeaderboardPage,
    LeaderboardRow,
    PageRef,
    Period,
    TeamSize,
)
from gentle_rain.participants import Permission, Player

PERIODS = {
    Period.ALL: translatable("High scores: all time"),
    Period.MONTH: translatable("High scores: this month"),
    Period.WEEK: translatable("High scores: this week"),
    # Translators: the name of the leaderboard that rewards playing with others.
    Period.TOGETHER: translatable("Together"),
    Period.DAILY: translatable("Daily lake"),
    # Translators: the table of one week's daily lakes.
    Period.DAILY_WEEK: translatable("Daily lake totals"),
    Period.STRUCK: translatable("Struck games"),
}
SIZES = {
    TeamSize.EVERY: translatable("Everyone"),
    TeamSize.SOLO: translatable("Solo"),
    TeamSize.GROUPS: translatable("Groups"),
}
MAX_NAMED_MEMBERS = 3
"""A larger team is shown as two names and a count."""
MAX_LABEL_LENGTH = 100
MAX_LABEL_NAME_LENGTH = 12

VIEWER_MARK = "👈"


class LeaderboardCog(BaseCog):
    """`/rain leaderboard` and its pages."""

    @app_commands.command(description=translatable("See the best lakes played here"))
    @app_commands.describe(
        period=translatable("Which leaderboard (all time by default)"),
        size=translatable("Which teams (everyone by default)"),
    )
    @app_commands.choices(period=build_choices(PERIODS), size=build_choices(SIZES))
    async def leaderboard(
        self, interaction: discord.Interaction, period: str = "all", size: str = "every"
    ) -> None:
        await dispatch_command(
            interaction, self.show_leaderboard, PageRef(Period(period), TeamSize(size))
        )

    @button(routes.BOARD, cooldown="leaderboard")
    @auto_defer
    async def show_leaderboard(self, ctx: Context, ref: PageRef) -> None:
        """Reply with the leaderboard page that `ref` identifies."""
        await ctx.send_reply(
            _build_page(ctx, await self.bot.leaderboard_service.get_page(ctx.invoker, ref))
        )

    @button(routes.POST_BOARD, cooldown="leaderboard")
    async def post_leaderboard(self, ctx: Context, ref: PageRef) -> None:
        """Post the leaderboard page that `ref` identifies as a public message.

        The message is never edited. Its button opens an ephemeral leaderboard for whoever clicks
        it. Raise `UserError` if a leaderboard was posted in this channel in the last minute.
        """
        await require_may_post(ctx)
        page = await self.bot.leaderboard_service.get_page(ctx.invoker, ref)
        if not _can_be_posted(page):
            await ctx.send_reply(_build_page(ctx, page))
            return
        if seconds := self.bot.cooldowns.record_use(
            ctx.invoker.channel_ref.channel_id, "post leaderboard"
        ):
            when = format_relative_time(self.bot.clock() + timedelta(seconds=seconds))
            text = ctx.t(
                "A leaderboard can be posted here once a minute. Try again {when}.", when=when
            )
            raise UserError(ErrorCode.TOO_OFTEN, reply=[text], new_message=True)
        t = await ctx.get_public_localizer()
        await post_public_message(
            ctx, [format_page(t, page, None), [_build_page_button(t("See my place"), page.ref)]]
        )
        await ctx.responder.dismiss_original()

    @button(routes.ROW, cooldown="leaderboard")
    @auto_defer
    async def open_row(self, ctx: Context, game_id: int, back: PageRef) -> None:
        """Reply with the details of game `game_id`, which the invoker selected on a leaderboard.

        `back` is the leaderboard page that the Back button returns to.
        """
        await _show_game(ctx, game_id, back)

    @button(routes.STRIKE, cooldown="leaderboard")
    async def strike_game(self, ctx: Context, game_id: int, struck: bool, back: PageRef) -> None:
        """Remove game `game_id` from the leaderboards if `struck` is true, or restore it if false.

        Then show the game's details, with a Back button to the leaderboard page `back`.
        """
        await self.bot.leaderboard_service.strike_game(ctx.invoker, game_id, struck=struck)
        await _show_game(ctx, game_id, back)


def _build_page_button(
    label: str, ref: PageRef, style: ButtonStyle = ButtonStyle.secondary
) -> Button:
    return Button(label, routes.BOARD.build_custom_id(ref), style)


def _can_be_posted(page: LeaderboardPage) -> bool:
    return bool(page.rows) and page.ref.period is not Period.STRUCK


def _build_page(ctx: Context, page: LeaderboardPage) -> MessageSpec:
    t, ref, viewer_id = ctx.t, page.ref, ctx.invoker.user_id
    action_buttons = []
    has_sizes = ref.period not in (Period.STRUCK, Period.TOGETHER)
    if has_sizes and (page.rows or ref.size is not TeamSize.EVERY):
        other_sizes = (size for size in TeamSize if size is not ref.size)
        action_buttons = [
            _build_page_button(t(SIZES[s]), replace(ref, size=s, page=0)) for s in other_sizes
        ]
    if _can_be_posted(page):
        action_buttons.append(Button(t("Post here"), routes.POST_BOARD.build_custom_id(ref)))
    period_options = tuple(
        SelectOption(
            label=t(PERIODS[period]),
            value=routes.BOARD.build_custom_id(PageRef(period, ref.size)),
        )
        for period in Period
        if period is not ref.period
        and (period is not Period.STRUCK or ctx.invoker.has_permission(Permission.MANAGE))
    )
    spec: MessageSpec = [
        format_page(t, page, viewer_id),
        _build_own_board_buttons(t, page),
        _build_navigation(t, page),
        action_buttons,
    ]
    spec.append(build_select(t("Another leaderboard…"), period_options))
    if page.rows and ref.period not in (Period.DAILY_WEEK, Period.TOGETHER):
        game_options = (
            SelectOption(
                label=format_row_label(t, r, viewer_id),
                value=routes.ROW.build_custom_id(r.game_id, ref),
            )
            for r in page.rows
        )
        spec.append(build_select(t("Open a lake…"), game_options))
    return spec


def _build_own_board_buttons(t: Localizer, page: LeaderboardPage) -> list[Button]:
    """Return a list with at most one button, which leads from `page` to a more useful leaderboard.

    If the viewer is listed on another leaderboard instead of this one, the button opens that one.
    If not, and `page` is empty and not tied to a date, the button opens the week's totals of daily
    games.
    """
    if page.ref.period is Period.STRUCK:
        return []
    if page.own_page_ref:
        return [_build_page_button(t("See my place"), page.own_page_ref, ButtonStyle.primary)]
    if page.rows or page.ref.period.is_dated:
        return []
    return [
        _build_page_button(
            t(PERIODS[Period.DAILY_WEEK]), PageRef(Period.DAILY_WEEK), ButtonStyle.primary
        )
    ]


def _build_navigation(t: Localizer, page: LeaderboardPage) -> list[Button]:
    """Return buttons to the previous and next page, day, week or month."""
    ref, buttons = page.ref, []
    if ref.page > 0:
        buttons.append(
            _build_page_button(t("Back"), replace(ref, page=ref.page - 1), ButtonStyle.primary)
        )
    if ref.page + 1 < page.page_count:
        buttons.append(
            _build_page_button(t("Next"), replace(ref, page=ref.page + 1), ButtonStyle.primary)
        )
    if not ref.period.is_dated:
        return buttons
    max_days, previous_label, next_label = {
        Period.DAILY: (1, t("Day before"), t("Day after")),
        Period.DAILY_WEEK: (7, t("Week before"), t("Week after")),
        Period.TOGETHER: (31, t("Month before"), t("Month after")),
    }[ref.period]
    previous_day, next_day = (
        ref.period.get_first_day(page.day + timedelta(n)) for n in (-1, max_days)
    )
    if page.own_row is None and page.day == ref.period.get_first_day(page.today):
        buttons.append(build_daily_button(t) if ref.period.is_daily else build_start_button(t))
    if previous_day and previous_day >= MIN_DAY:
        buttons.append(_build_page_button(previous_label, replace(ref, page=0, day=previous_day)))
    if next_day and next_day <= page.today:
        buttons.append(_build_page_button(next_label, replace(ref, page=0, day=next_day)))
    return buttons


async def _show_game(ctx: Context, game_id: int, back: PageRef) -> None:
    """Reply with the score, players and board image of finished game `game_id`.

    `back` is the leaderboard page that the Back button returns to. A guild manager also gets a
    button that removes the game from the leaderboards or restores it.
    """
    t = ctx.t
    session, result = await ctx.bot.history_service.get_finished_session(ctx.invoker, game_id)
    players = [session.players[player] for player in session.team]
    text = join_lines(
        format_heading(
            t("Score {score} · {date}", score=result.score, date=format_date(session.moved_at))
        ),
        format_team(t, players, len(players)),
        format_subtext(
            t("Par {par}", par=result.par) if result.par is not None else None,
            t("Struck from the leaderboard") if result.struck else None,
        ),
    )
    buttons = [_build_page_button(t("Back"), back)]
    try:
        viewable = await ctx.bot.history_service.get_viewable_session(ctx.invoker, game_id)
        light = await fetch_ending_light(ctx.bot.settings_service, viewable)
        animals = (await ctx.bot.pond_service.get_planting(game_id)).animals
        lake_block: Block = build_lake_image(t, viewable, light=light, animals=animals)
        buttons.append(Button(t("Time-lapse"), routes.REPLAY.build_custom_id(game_id)))
    except UserError:
        when = format_relative_time(
            session.config.get_reveal_time(ctx.bot.clock()) or session.moved_at
        )
        lake_block = t(
            "This lake is hidden until you have played it. Everyone can see it {when}.", when=when
        )
    spec: MessageSpec = [text, lake_block, buttons]
    if ctx.invoker.has_permission(Permission.MANAGE):
        if result.struck:
            buttons.append(
                Button(
                    t("Restore"),
                    routes.STRIKE.build_custom_id(game_id, False, back),
                    ButtonStyle.primary,
                )
            )
        else:
            buttons.append(
                Button(
                    t("Strike this game"),
                    routes.STRIKE.build_custom_id(game_id, True, back),
                    ButtonStyle.danger,
                )
            )
        # This select lets a manager reach Strike all for a player who has left the guild, and so
        # can't be selected in `/rain stats`.
        stats_options = [
            SelectOption(
                label=format_player_label(t, player),
                value=routes.STATS.build_custom_id(player.id),
            )
            for player in players
        ]
        spec += [
            build_select(t("A player's stats…"), options)
            for options in split_rows(stats_options, MAX_SELECT_OPTIONS)
        ]
    await ctx.send_reply(spec)


def format_page(t: Localizer, page: LeaderboardPage, viewer_id: int | None) -> str:
    """Return the text of the leaderboard `page`: its heading and ranked rows.

    `viewer_id` is the user whose own rank is added, or None for a public post.
    """
    if not page.rows:
        return join_lines(*_format_title(t, page), _format_empty_text(t, page))
    page_label = t(
        "Page {page} of {pages}", page=page.ref.page + 1, pages=t.format_number(page.page_count)
    )
    return join_lines(
        *_format_title(t, page),
        *(_format_row(t, page.ref.period, row, viewer_id) for row in page.rows),
        format_subtext(_format_own_rank(t, page) if viewer_id else None),
        format_subtext(
            _format_own_sum(t, page.own_daily_blossoms)
            if viewer_id and page.own_daily_blossoms
            else None
        ),
        format_subtext(page_label if page.page_count > 1 else None),
    )


def format_row_label(t: Localizer, row: LeaderboardRow, viewer_id: int) -> str:
    """Return the select option label for `row`, shortening names if it would be too long."""
    full_label, short_label = (
        f"#{row.rank} · {row.score} · "
        f"{_format_team(t, row.team, viewer_id, format_player_label, max_length)}"
        for max_length in (MAX_NAME_LENGTH, MAX_LABEL_NAME_LENGTH)
    )
    return full_label if count_utf16_units(full_label) <= MAX_LABEL_LENGTH else short_label


def _format_title(t: Localizer, page: LeaderboardPage) -> tuple[str, str]:
    """Return the heading of `page` and the subtext that explains what is ranked."""
    period, size = page.ref.period, page.ref.size
    board_name = t(PERIODS[period])
    size_label = None if size is TeamSize.EVERY else t(SIZES[size])
    match period:
        case Period.TOGETHER:
            title = f"{board_name} · {t.format_month(page.day)}"
            return format_heading(title), _format_together_rule(t)
        case Period.STRUCK:
            return format_heading(board_name), ""
        case Period.DAILY:
            return format_heading(f"{board_name} · {t.format_day(page.day)}"), format_subtext(
                size_label
            )
        case Period.DAILY_WEEK:
            rule = t("Each member's best {days} daily lakes of the week, added up", days=BEST_DAYS)
            title = t("Daily lake totals from {day}", day=t.format_day(page.day))
            return format_heading(title), format_subtext(size_label, rule)
    rule = t("Each team's best game, apart from daily lakes")
    return format_heading(board_name), format_subtext(size_label, rule)


def _format_together_rule(t: Localizer) -> str:
    rule = t("Each day, a member earns the blossoms of the best shared lake that they played in.")
    definition = t(
        "A shared lake is a ranked game in which two or more members each placed a tile."
    )
    return join_lines(format_subtext(rule), format_subtext(definition))


def _format_own_sum(t: Localizer, days: Sequence[int]) -> str:
    # Translators: {sum} has a number for each day played, such as "8 + 6 + 7".
    return t("Your blossoms, day by day: {sum}", sum=" + ".join(map(str, days)))


def _format_empty_text(t: Localizer, page: LeaderboardPage) -> str:
    if page.ref.period is Period.STRUCK:
        return t("No game has been struck.")
    if page.ref.period is Period.TOGETHER:
        return t("Still water here: no shared lake.")
    if not page.ref.period.is_daily:
        # Translators: "still water" is a calm way to say that the list is empty.
        return t("Still water here. Daily lakes have a weekly table of their own.")
    return t("Still water here: no ranked game.")


def _format_own_rank(t: Localizer, page: LeaderboardPage) -> str | None:
    ref, viewer_row = page.ref, page.own_row
    if ref.period is Period.STRUCK:
        return None
    if page.own_page_ref:
        return t("Your games are on another leaderboard")
    if viewer_row is None:
        return t("You are not on this leaderboard")
    placeholders = {
        "rank": t.format_number(viewer_row.rank),
        "total": t.format_number(page.total),
        "score": viewer_row.score,
    }
    # Only this leaderboard says "Your best", since only it matches the best in a member's stats.
    if ref.period is Period.ALL and ref.size is TeamSize.EVERY:
        return t("Your best: **#{rank}** of {total}, with {score}", **placeholders)
    if ref.period in (Period.DAILY_WEEK, Period.TOGETHER):
        return t.ngettext(
            "Your place: **#{rank}** of {total}, with {score} from {n} day",
            "Your place: **#{rank}** of {total}, with {score} from {n} days",
            viewer_row.games,
            **placeholders,
        )
    return t("Your place: **#{rank}** of {total}, with {score}", **placeholders)


def _format_row(t: Localizer, period: Period, row: LeaderboardRow, viewer_id: int | None) -> str:
    names = _format_team(t, row.team, viewer_id, format_player_name, MAX_NAME_LENGTH)
    text = f"**{row.score}** · {names}"
    if any(_is_viewer(player, viewer_id) for player in row.team):
        text += f" {VIEWER_MARK}"
    return text if period is Period.STRUCK else f"{MEDALS.get(row.rank, f'`#{row.rank}`')} {text}"


def _format_team(
    t: Localizer,
    team: Sequence[Player],
    viewer_id: int | None,
    format_name: Callable[[Localizer, Player, int], str],
    max_length: int,
) -> str:
    """Return the names in `team`, separated by commas, with the user `viewer_id` first.

    Each name comes from `format_name`, limited to `max_length` characters. A large team is cut
    short with a count, such as "+2".
    """
    listed_players = sorted(team, key=lambda player: not _is_viewer(player, viewer_id))
    if len(listed_players) > MAX_NAMED_MEMBERS:
        listed_players = listed_players[: MAX_NAMED_MEMBERS - 1]
    omitted_count = len(team) - len(listed_players)
    return ", ".join(format_name(t, p, max_length) for p in listed_players) + (
        f" +{omitted_count}" if omitted_count else ""
    )


def _is_viewer(player: Player, viewer_id: int | None) -> bool:
    return viewer_id is not None and player.user_id == viewer_id
