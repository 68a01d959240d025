"""Move previews, which the Look closer button opens."""

import re
from itertools import product

import pytest

from bot.cogs.game import move_preview
from bot.locales.catalogues import get_localizer
from gentle_rain.game.gaps import count_openers_after
from gentle_rain.game.move_preview import preview_move
from gentle_rain.game.rules import Place
from gentle_rain.game.tiles import DECK, Lily
from gentle_rain.sessions.models import get_choices
from render.move_preview import draw_lettered_gaps, draw_move_preview
from tests.bot.simcord_driver import (
    get_alt_text,
    get_buttons,
    get_select_options,
    get_text,
    is_game_over_message,
)
from tests.cases import CASES, load_case_game

t = get_localizer("en")


async def open_preview(driver, member, label):
    return await driver.click_button(
        label, member, await driver.click_button("Look closer", member)
    )


async def test_spot_previews_edit_one_page_and_placing_deletes_it(driver):
    await driver.start_game(driver.willow, case="perfect-21")
    await driver.play_case_moves("perfect-21", move_count=5)
    game = (await driver.get_session()).game
    numbers = [str(spot.number) for spot in game.spots]
    page = await driver.click_button("Look closer", driver.willow)
    assert page.content.startswith("Tap a number to try")
    assert list(get_buttons(page)) == [*numbers, "Help", "Close"]
    assert driver.download_attachment(page.attachments[0]) == draw_lettered_gaps(game)
    assert "Gap A: " in get_alt_text(page)
    for spot in game.spots[:2]:
        page = await driver.click_button(str(spot.number), driver.willow, page)
        preview = preview_move(game, Place(spot.cell))
        assert page.content.startswith(f"**Spot {spot.number}**")
        assert f"**{count_openers_after(game, preview.move)} of {game.pile}**" in page.content
        assert driver.download_attachment(page.attachments[0]) == draw_move_preview(
            preview, spot.number
        )
    assert list(get_buttons(page)) == [*numbers, "Place here", "Whole lake", "Close"]
    assert (await driver.get_session()).game == game
    assert len(driver.get_ephemeral_messages(driver.willow)) == 1

    await driver.click_button("Place here", driver.willow, page)
    session = await driver.get_session()
    assert session.game.last_placed == spot.cell and not session.hinted
    assert driver.get_ephemeral_messages(driver.willow) == []


async def test_blossom_preview_opens_chosen_colour(driver):
    await driver.start_game(driver.willow, case="perfect-21")
    while not (game := (await driver.get_session()).game).due:
        await driver.play_move()
    lily = game.lake.get_offered_lilies(game.due[0])[-1]
    page = await open_preview(driver, driver.willow, lily.title())
    assert page.content.startswith(f"**{lily.title()}**")
    await driver.click_button(f"Open: {lily.title()}", driver.willow, page)
    assert lily in (await driver.get_session()).game.lake.blossoms.values()


async def test_non_player_can_preview_and_is_offered_join(driver):
    await driver.start_game(driver.willow, driver.reed, case="opening")
    page = await open_preview(driver, driver.fern, "1")
    assert list(get_buttons(page))[-3:] == ["Join", "Whole lake", "Close"]
    assert "Help" in get_buttons(await driver.click_button("Whole lake", driver.fern, page))
    assert len(driver.get_ephemeral_messages(driver.fern)) == len(driver.get_public_messages()) == 1


async def test_anyone_seating_lets_any_member_place_from_preview(driver):
    await driver.start_game(driver.willow, who="anyone")
    await driver.click_button(
        "Place here", driver.fern, await open_preview(driver, driver.fern, "1")
    )
    assert len((await driver.get_session()).moved_by) == 1


async def test_preview_offers_place_after_turn_timeout(driver):
    await driver.start_game(driver.willow, driver.reed, case="opening")
    await driver.env.advance_time((await driver.get_session()).config.turn_timeout.total_seconds())
    page = await open_preview(driver, driver.reed, "2")
    await driver.click_button("Place here", driver.reed, page)
    assert (await driver.get_session()).game.last_placed == load_case_game("opening").spots[1].cell


async def test_stale_preview_click_shows_current_overview(driver):
    await driver.start_game(driver.willow, driver.reed)
    page = await driver.click_button("Look closer", driver.fern)
    await driver.play_move()
    page = await driver.click_button("1", driver.fern, page)
    assert get_text(page).startswith("The lake has moved on.")
    assert driver.download_attachment(page.attachments[0]) == draw_lettered_gaps(
        (await driver.get_session()).game
    )


async def test_preview_reports_game_ending_move(driver):
    await driver.start_game(driver.willow, case="perfect-21")
    moves = load_case_game("perfect-21").moves
    last = max(index for index, move in enumerate(moves) if isinstance(move, Place))
    await driver.play_case_moves("perfect-21", move_count=last)
    [spot] = [s for s in (await driver.get_session()).game.spots if s.cell == moves[last].cell]
    page = await open_preview(driver, driver.willow, str(spot.number))
    assert "That ends the game." in get_text(page)
    assert "would then open" not in get_text(page)
    await driver.click_button("Place here", driver.willow, page)
    assert is_game_over_message(driver.game_message)


async def test_overview_of_widest_lake_lists_every_spot_within_limit(driver):
    await driver.start_game(driver.willow, case="wide-frontier")
    await driver.play_case_moves("wide-frontier")
    session = await driver.get_session()
    page = await driver.click_button("Look closer", driver.willow)
    last = get_select_options(page)[-1]["label"]
    assert last == str(len(session.game.spots))
    assert get_text(await driver.select_option(last, driver.willow, page)).startswith(
        f"**Spot {last}**"
    )
    text, picture, *_ = move_preview.build_overview_page(t, session, in_words=False)
    assert len(text) + len(picture.fallback_text()) < 2000


def parse_gaps(text):
    """Return the fitting tile count and the offered colours of each gap described in `text`."""
    gaps = []
    for line in re.findall(r"^(?:-# )?(?:\*\*)?(?:Gap |New gap ).*", text, re.M):
        count = re.search(r"(\d+) later tiles? fit|that fit: (\d+)", line)
        opens = re.search(r"[Oo]pens?: (.*)", line)
        colours = [lily for lily in Lily if opens and lily in opens[1]]
        gaps.append((int(count[1] or count[2]) if count else 0, colours))
    return gaps


def compute_expected_gap(lake, cell, unseen):
    fitting = [tile for index in unseen if (tile := lake.fit_tile(cell, DECK[index]))]
    filled = [lake.with_tile(cell, tile) for tile in fitting]
    offered = {
        lily
        for each in filled
        for hole in lake.find_adjacent_holes(cell)
        for lily in each.get_offered_lilies(hole)
    }
    return len(fitting), [lily for lily in Lily if lily in offered]


@pytest.mark.parametrize("name", CASES)
def test_preview_counts_and_colours_match_rules(name):
    for game in list(load_case_game(name).history())[::4]:
        frontier = [
            compute_expected_gap(game.lake, cell, game.unseen) for cell in game.lake.iter_frontier()
        ]
        promising = [(count, colours) for count, colours in frontier if colours]
        assert sorted(parse_gaps(move_preview._format_gaps(t, game))) == sorted(promising)
        for (choice, move), in_words in product(get_choices(game).items(), (False, True)):
            preview = preview_move(game, move)
            text = move_preview._format_preview(t, choice, preview, in_words=in_words)
            if preview.end_reason:
                assert "ends the game" in text
                continue
            cells = [gap.cell for gap in preview.gaps.values()]
            assert parse_gaps(text) == [
                compute_expected_gap(preview.lake, at, game.unseen) for at in cells
            ]
            assert f"**{count_openers_after(game, move)} of {game.pile}**" in text
            closed = [
                len(preview.lake.find_adjacent_holes(g.cell))
                for g in preview.gaps.values()
                if g.promising
            ]
            multi_hole_counts = [
                int(count) for count in re.findall(r"It closes (\d) squares", text)
            ]
            assert in_words or multi_hole_counts == [count for count in closed if count > 1]
            assert in_words or set(re.findall(r"New gap (\w)", text)) == preview.new_gap_letters
