"""The hint command and button, and the hint's text."""

import re
from typing import get_args

import pytest

from bot.cogs.game import hints
from bot.cogs.game.move_preview import format_choice_name
from bot.locales.catalogues import get_localizer
from bot.presentation import review_text
from bot.runtime.worker import Priority, WorkerLostError
from gentle_rain.game import guide
from gentle_rain.game.hint import (
    BetterInTwoTurns,
    Evidence,
    Hint,
    MoreBuds,
    RarerColour,
    build_hint,
)
from gentle_rain.game.move_preview import preview_move
from gentle_rain.game.tiles import Lily
from gentle_rain.sessions.models import get_move_choice
from render.picture import draw_lake
from tests.bot.simcord_driver import get_buttons, get_text
from tests.cases import load_case_game
from tests.gentle_rain.game.samples import get_sample_game

t = get_localizer("en")


async def test_zen_hint_needs_no_confirmation_for_current_player(driver):
    await driver.start_game(driver.willow, driver.reed, mode="zen", case="opening")
    assert "It is Willow's turn" in get_text(await driver.invoke_command("hint", driver.reed))
    game = load_case_game("opening")
    advice = guide.advise(guide.View.of(game))
    [number] = [spot.number for spot in game.spots if spot.cell == advice.move.cell]
    hint = await driver.click_button("Hint", driver.willow)
    assert f"**Spot {number}**" in get_text(hint)
    assert driver.download_attachment(hint.attachments[0]) == draw_lake(
        game, mark=advice.move, gap=advice.gap
    )
    await driver.click_button(f"Place at {number}", driver.willow, hint)
    assert (await driver.get_session()).game.moves == (advice.move,)
    assert driver.get_ephemeral_messages(driver.willow) == []


async def test_scored_hint_requires_confirmation_and_unranks_game(driver):
    await driver.start_game(driver.willow, case="perfect-21")
    prompt = await driver.invoke_command("hint", driver.willow)
    assert "can't go on the leaderboard" in get_text(prompt)
    assert not prompt.attachments
    assert not (await driver.get_session()).hinted
    assert "The guide would choose" in get_text(
        await driver.click_button("Take the hint", driver.willow, prompt)
    )
    assert "Not ranked" in get_text(driver.game_message)
    assert "The guide would choose" in get_text(await driver.click_button("Hint", driver.willow))
    await driver.restart_bot()
    await driver.play_case_moves("perfect-21")
    assert "Not ranked" in get_text(driver.game_message)
    assert "leaderboard" not in get_text(driver.game_message)
    assert "Still water" in get_text(await driver.invoke_command("leaderboard", driver.willow))


async def test_daily_hint_warns_that_attempt_is_unranked(driver):
    await driver.invoke_command("daily", driver.willow)
    prompt = await driver.invoke_command("hint", driver.willow)
    assert "Your daily lake" in get_text(prompt)
    assert "your one attempt at this shuffle gets no rank" in get_text(prompt)
    await driver.click_button("Take the hint", driver.willow, prompt)
    *_, hint = remaining = driver.get_ephemeral_messages(driver.willow)
    assert "The guide would choose" in get_text(hint)
    assert sum("Look closer" in get_buttons(message) for message in remaining) == 1


async def test_hint_is_rejected_in_ranked_group_game(driver):
    await driver.start_game(driver.willow)
    prompt = await driver.click_button("Hint", driver.willow)
    await driver.click_button("Join", driver.reed)
    assert "Hint" not in get_buttons(driver.game_message)
    assert "Hints are off" in get_text(
        await driver.click_button("Take the hint", driver.willow, prompt)
    )
    await driver.play_move()
    await driver.play_move()
    await driver.invoke_command("leave", driver.reed)
    assert "Hints are off" in get_text(await driver.invoke_command("hint", driver.willow))
    assert not (await driver.get_session()).hinted


async def test_rejected_hint_skips_worker_and_worker_loss_keeps_rank(driver, monkeypatch):
    priorities = []

    async def raise_worker_lost(priority, job):
        priorities.append(priority)
        raise WorkerLostError

    await driver.start_game(driver.willow)
    monkeypatch.setattr(driver.bot.worker, "run", raise_worker_lost)
    await driver.invoke_command("hint", driver.reed)
    prompt = await driver.click_button("Hint", driver.willow)
    assert priorities == []
    assert "try again" in get_text(
        await driver.click_button("Take the hint", driver.willow, prompt)
    )
    assert priorities == [Priority.HINT]
    assert not (await driver.get_session()).hinted


def test_format_hint_gives_figures_for_both_moves_and_gap():
    game = load_case_game("opening")
    west, north, _ = game.legal
    advice = guide.Advice(west, guide.SetsUp(tiles=5, unseen=14, other=2), north, (1, 1))
    assert hints.format_hint(t, game, Hint(advice)).splitlines() == [
        "The guide would choose: **Spot 2** (next best: Spot 1)",
        "**Spot 2** lets more of the tiles to come open a blossom.",
        "Spot 2: **5 of 14**",
        "Spot 1: **2 of 14**",
        "-# Spot 2: 1 west. Touches: orange (east).",
        "-# The gap with the dashed line matters: 1 south 1 east.",
    ]


def test_format_hint_reports_equal_moves():
    game = load_case_game("opening")
    west, north, _ = game.legal
    text = hints.format_hint(t, game, Hint(guide.Advice(west, guide.Equal(), north)))
    assert "(next best: Spot 1)\n**Spot 2** and **Spot 1** are equally good." in text


REASONS = [
    (guide.OpensNow(2, 1), "A: **2 blossoms**\nB: **1 blossom**"),
    (guide.KeepsBoth(1, 0), "A: **1 blossom**\nB: **0 blossoms**"),
    (guide.SetsUp(5, 14, 2), "A: **5 of 14**\nB: **2 of 14**"),
    (guide.SparesGap(), None),
    (guide.MoreColours(4, 3, Lily.RED), "A: **4 colours**\nB: **3 colours**"),
    (MoreBuds(3, 2), "A: **3**\nB: **2**"),
    (RarerColour(3, 14, 8), "A: **3 of 14**\nB: **8 of 14**"),
    (BetterInTwoTurns(0.6, 0.45), "A: **0.60**\nB: **0.45**"),
    (guide.OnBalance(), None),
    (guide.Equal(), None),
    (guide.OnlyMove(), None),
    (guide.LastTile(), None),
]


@pytest.mark.parametrize(("reason", "figures"), REASONS)
def test_format_figures_matches_figures_to_moves(reason, figures):
    assert review_text.format_figures(t, reason, "A", "B") == figures


def test_format_reason_is_distinct_for_every_reason():
    assert {type(reason) for reason, _ in REASONS} == set(get_args(guide.Reason | Evidence))
    sentences = {review_text.format_reason(t, reason, "A", "B") for reason, _ in REASONS}
    assert len(sentences) == len(REASONS)


@pytest.mark.parametrize("reason", [reason for reason, _ in REASONS])
def test_format_reason_names_a_move_in_every_sentence(reason):
    first, *rest = review_text.format_reason(t, reason, "A", "B").split(". ")
    assert "**A**" in first
    assert all("**B**" in sentence for sentence in rest)


@pytest.mark.parametrize("name", ["aimless 0", "greedy 1", "greedy 2", "aimless 4"])
def test_format_hint_explains_conflicting_counts_and_is_always_usable(name):
    conflict_count = 0
    for game in list(get_sample_game(name).history())[:-1]:
        hint = build_hint(guide.View.of(game))
        advice, text = hint.advice, hints.format_hint(t, game, hint)
        if isinstance(advice.reason, guide.OnBalance | guide.Equal):
            assert re.search(r": \*\*\d|dashed|💡", text)
        previews = {move: preview_move(game, move) for move in game.legal}
        counts = {move: preview.opener_count for move, preview in previews.items()}
        is_contradicted = max(counts.values()) > counts[advice.move] or (
            advice.reason == guide.Equal() and counts[advice.runner_up] != counts[advice.move]
        )
        if is_contradicted and not previews[advice.move].end_reason:
            conflict_count += 1
            best, other = (
                format_choice_name(t, get_move_choice(game, move))
                for move in (advice.move, hint.conflict.alternative)
            )
            assert (
                f"**{other}** opens more blossoms now, but **{best}**" in text
                or (
                    f"Look closer counts {counts[advice.move]} for **{best}** and "
                    f"{counts[hint.conflict.alternative]} for **{other}**, but "
                )
                in text
            )
        else:
            assert "Look closer" not in text
    assert conflict_count
