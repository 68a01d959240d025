"""The pages of a game review."""

import pickle
import re

import pytest

from bot.runtime.cooldowns import USES_PER_WINDOW
from bot.runtime.worker import Priority, WorkerLostError
from gentle_rain.game import guide
from gentle_rain.game.review import review
from gentle_rain.game.rules import Game
from render.review import draw_comparison
from tests.bot.cogs.playing import play_daily
from tests.bot.simcord_driver import LAZY_IMAGE_PREFIX, get_alt_text, get_buttons, get_text
from tests.cases import load_case_game


async def collect_pages(driver, member, first):
    pages = [first]
    while "Next" in get_buttons(pages[-1]):
        pages.append(await driver.click_button("Next", member, pages[-1]))
    return pages


async def finish_latest_session(driver, harness, member):
    """Finish `member`'s latest session through the services, without clicks."""
    invoker = driver.make_invoker(member)
    harness.now = driver.env.now()
    return await harness.finish_game(await harness.get_latest_session(invoker), [invoker])


@pytest.fixture
def priorities(driver, monkeypatch):
    """Record the priority of each worker job, except par jobs.

    A time-lapse is slow to render, so its job returns its moves and options as bytes instead.
    """
    recorded, run = [], driver.bot.worker.run

    async def record_job(priority, job):
        recorded.extend([priority] if priority is not Priority.PAR else [])
        if priority is Priority.TIMELAPSE:
            game, postcard = job.args
            options = pickle.loads(postcard.removeprefix(LAZY_IMAGE_PREFIX)).keywords
            return f"{game.moves} {options}".encode()
        return await run(priority, job)

    monkeypatch.setattr(driver.bot.worker, "run", record_job)
    return recorded


async def test_review_is_computed_once_ephemeral_and_names_only_best_mover(driver, priorities):
    await driver.play_game("rain-ends", driver.willow, driver.reed)
    earlier = driver.get_ephemeral_messages(driver.reed)
    game = load_case_game("rain-ends")
    game_review = review(game)
    summary, *moments = pages = await collect_pages(
        driver, driver.reed, await driver.click_more_item("Review", driver.reed)
    )
    start, cost, luck, score = (
        float(figure.replace("−", "-"))
        for figure in re.findall(r": \**([−+]?[\d.]+)\**$", get_text(summary), re.MULTILINE)
    )
    assert (cost, score) == (-round(game_review.cost, 1), game.score)
    assert start + cost + luck == pytest.approx(score)
    assert get_alt_text(summary).endswith(f"→ {game.score}")

    assert len(moments) == bool(game_review.best) + 3
    for number, (page, point) in enumerate(
        zip(moments[-3:], game_review.turning_points, strict=True), 1
    ):
        assert ("dashed" in get_alt_text(page)) != isinstance(point.reason, guide.OpensNow)
        assert f"Turning point {number}\n-# Move {point.index + 1} " in get_text(page)
        assert re.fullmatch(
            r"The table's move: .+\nThe guide's move: .+(\n.*dashed.*)?", get_alt_text(page)
        )
    before = Game.replay(game.order, game.moves[: point.index])
    comparison = draw_comparison(before, point.move, point.suggested, point.gap)
    assert driver.download_attachment(page.attachments[0]) == comparison

    session = await driver.bot.session_finder.get_session(1)
    mover = session.players[session.moved_by[game_review.best.index]].name
    assert f"The best move, by {mover}\n" in get_text(moments[0])
    others = [summary, *moments[1:]]
    assert not any(re.search("Willow|Reed|<@", get_text(p) + get_alt_text(p)) for p in others)
    assert not any(re.search(r"(?i)\byour?\b", get_text(p) + get_alt_text(p)) for p in pages)
    assert "No single move" not in get_text(summary)
    assert get_text(await driver.invoke_command("review", driver.willow)) == get_text(summary)
    assert all(get_text(page).startswith("-# The public lake\n") for page in pages)
    assert "**#1** of 1 on the leaderboard." in get_text(summary)
    assert f"Par is {guide.par(game.order)}:" in get_text(summary)
    assert priorities == [Priority.REVIEW]
    assert len(driver.get_public_messages()) == 1
    assert [m for m in driver.get_ephemeral_messages(driver.reed) if m not in earlier] == [
        pages[-1]
    ]


async def test_review_gives_each_tip_once_and_shows_runner_up(driver):
    await driver.play_game("rain-ends", driver.willow)
    game = load_case_game("rain-ends")
    game_review = review(game)
    pages = await collect_pages(
        driver, driver.willow, await driver.click_more_item("Review", driver.willow)
    )
    tips = re.findall("💡 .*", "\n".join(map(get_text, pages)))
    assert (
        len(tips)
        == len(set(tips))
        == len({type(point.reason) for point in game_review.turning_points})
    )
    best = game_review.best
    before = Game.replay(game.order, game.moves[: best.index])
    comparison = draw_comparison(before, best.move, best.runner_up, best.gap, is_guide_move=False)
    assert driver.download_attachment(pages[1].attachments[0]) == comparison
    assert re.fullmatch(r"Your move: .+\nNext best: .+\n.*dashed.*", get_alt_text(pages[1]))


@pytest.mark.parametrize("mode", ["scored", "zen"])
async def test_review_reports_absence_of_turning_points(driver, mode):
    await driver.start_game(driver.willow, mode=mode, case="opening")
    while not (game := (await driver.bot.session_finder.get_session(1)).game).over:
        await driver.play_move(move=guide.choose(guide.View.of(game)))
    assert "No single move stands out" in get_text(
        await driver.click_more_item("Review", driver.willow)
    )


@pytest.mark.parametrize("mode", ["scored", "zen"])
async def test_review_avoids_second_person_for_non_player(driver, priorities, mode):
    await driver.play_game("rain-ends", driver.willow, mode=mode)
    pages = await collect_pages(
        driver, driver.fern, await driver.click_more_item("Review", driver.fern)
    )
    pages.append(await driver.click_button("Watch the guide", driver.fern, pages[-1]))
    assert not any(
        re.search(r"(?i)\byour?\b", get_text(page) + get_alt_text(page)) for page in pages
    )


async def test_zen_review_has_images_and_no_numbers(driver, priorities):
    await driver.play_game("rain-ends", driver.willow, mode="zen")
    pages = await collect_pages(
        driver, driver.willow, await driver.click_more_item("Review", driver.willow)
    )
    pages.append(await driver.click_button("Watch the guide", driver.willow, pages[-1]))
    assert len(pages) >= 5
    assert b"{'show_score': False, " in driver.download_attachment(pages[-1].attachments[0])
    assert all(page.attachments and not re.search(r"\d", get_text(page)) for page in pages)


async def test_watch_guide_sends_timelapse_of_same_shuffle(driver, priorities):
    await driver.play_game("perfect-21", driver.willow)
    summary = await driver.click_more_item("Review", driver.willow)
    timelapse = await driver.click_button("Watch the guide", driver.willow, summary)
    game = guide.finish(Game.start(load_case_game("perfect-21").order))
    assert f"Score {game.score}" in get_text(timelapse)
    assert driver.download_attachment(timelapse.attachments[0]).decode().startswith(str(game.moves))
    assert [m.id for m in driver.get_ephemeral_messages(driver.willow)] == [
        summary.id,
        timelapse.id,
    ]
    assert len(driver.get_public_messages()) == 1


async def test_review_cooldown_spares_paging_which_survives_restart(driver):
    await driver.play_game("perfect-21", driver.willow)
    pages = [
        await driver.click_more_item("Review", driver.willow)
        for _ in range(USES_PER_WINDOW["review"])
    ]
    assert "That was a little fast" in get_text(
        await driver.invoke_command("review", driver.willow)
    )
    second = get_text(await driver.click_button("Next", driver.willow, pages[0]))
    assert "Move " in second
    await driver.restart_bot()
    assert get_text(await driver.click_button("Next", driver.willow, pages[1])) == second


async def test_review_is_recomputed_after_worker_loss(driver, monkeypatch):
    async def raise_worker_lost(priority, job):
        raise WorkerLostError

    await driver.play_game("perfect-21", driver.willow)
    with monkeypatch.context() as patch:
        patch.setattr(driver.bot.worker, "run", raise_worker_lost)
        assert "try again" in get_text(await driver.click_more_item("Review", driver.willow))
    assert "Score: **21**" in get_text(await driver.click_more_item("Review", driver.willow))


async def test_review_command_selects_latest_game_visible_to_invoker(driver, harness):
    assert "no finished game" in get_text(await driver.invoke_command("review", driver.willow))
    await driver.play_game("perfect-21", driver.willow)
    await driver.invoke_command("start", driver.reed, who="private")
    private = await finish_latest_session(driver, harness, driver.reed)
    assert f"Score: **{private.game.score}**" in get_text(
        await driver.invoke_command("review", driver.reed)
    )
    assert "Score: **21**" in get_text(await driver.invoke_command("review", driver.willow))
    await driver.env.advance_time(60)
    await driver.play_game("perfect-21", driver.fern)
    assert "Score: **21**" in get_text(await driver.invoke_command("review", driver.reed))


async def test_daily_review_is_withheld_while_invoker_can_rank(driver, harness, priorities):
    game_over_message = await play_daily(driver, driver.willow)
    more_page = await driver.click_button("More", driver.willow, game_over_message)
    review_custom_id = get_buttons(more_page)["Review"]["custom_id"]
    assert "haven't played yet" in get_text(
        await driver.click_custom_id(review_custom_id, driver.reed)
    )
    await driver.invoke_command("daily", driver.reed)
    await driver.invoke_command("play", driver.reed, move="1")
    assert "Finish that one first" in get_text(
        await driver.click_custom_id(review_custom_id, driver.reed)
    )
    assert priorities == []
    assert "Your choices" in get_text(
        await driver.click_more_item("Review", driver.willow, game_over_message)
    )
    await finish_latest_session(driver, harness, driver.reed)
    assert "Choices" in get_text(await driver.click_custom_id(review_custom_id, driver.reed))
    await driver.env.advance_time(48 * 3600)
    assert "Choices" in get_text(await driver.click_custom_id(review_custom_id, driver.fern))
