"""Time-lapses and records."""

import json
from io import BytesIO

import pytest
from PIL import Image

from bot.runtime.worker import Priority, WorkerLostError
from gentle_rain.game.record import read_record
from tests.bot.cogs.playing import HOUR, finish_private_game, make_challenge, play_daily
from tests.bot.simcord_driver import get_buttons, get_text
from tests.cases import load_case_game

POST = "Post in this channel"


@pytest.fixture
def drawings(driver, monkeypatch):
    """Record the worker's time-lapse jobs, and return placeholder bytes instead of rendering."""

    class Drawings(list):
        fails = False

    jobs, run = Drawings(), driver.bot.worker.run

    async def record_job(priority, job):
        if priority is not Priority.TIMELAPSE:
            return await run(priority, job)
        jobs.append(job)
        if jobs.fails:
            raise WorkerLostError
        return b"film"

    monkeypatch.setattr(driver.bot.worker, "run", record_job)
    return jobs


async def post_timelapse(driver, member):
    return await driver.click_button(POST, member, await driver.invoke_command("replay", member))


async def test_replay_attaches_timelapse_and_record(driver):
    assert "no finished game" in get_text(await driver.invoke_command("replay", driver.willow))
    await driver.play_game("perfect-21", driver.willow)
    game_over_message = driver.game_message
    clicked = await driver.click_button("Time-lapse", driver.fern)
    typed = await driver.invoke_command("replay", driver.reed)
    assert driver.get_public_messages() == [game_over_message], (
        "nothing is public until it is posted"
    )
    await driver.click_button(POST, driver.reed, typed)
    _, posted = driver.get_public_messages()
    animation, record = map(driver.download_attachment, posted.attachments)
    for private in (clicked, typed):
        assert len(private.attachments) == 2
    assert driver.download_attachment(clicked.attachments[0]) == animation
    assert Image.open(BytesIO(animation)).n_frames >= 15
    assert read_record(record.decode()) == load_case_game("perfect-21")
    assert json.loads(record)["version"] == 1


async def test_timelapse_is_rendered_and_posted_once_then_linked(driver, drawings):
    await driver.play_game("perfect-21", driver.willow)
    replies = [
        await post_timelapse(driver, member) for member in (driver.willow, driver.reed, driver.fern)
    ]
    _, posted = driver.get_public_messages()
    assert (len(drawings), replies[0]) == (1, None)
    for reply in replies[1:]:
        assert get_buttons(reply)["See the post"]["url"].endswith(
            f"/{driver.channel.id}/{posted.id}"
        )


async def test_timelapse_is_rendered_again_after_worker_loss(driver, drawings):
    await driver.play_game("perfect-21", driver.willow)
    drawings.fails = True
    assert "try again" in get_text(await driver.invoke_command("replay", driver.reed))
    drawings.fails = False
    assert (await driver.click_button("Time-lapse", driver.reed)).attachments


async def test_rejected_timelapse_upload_posts_nothing_and_is_retryable(driver, drawings):
    await driver.play_game("perfect-21", driver.willow)
    timelapse = await driver.invoke_command("replay", driver.reed)
    for path in ("/channels/*/messages", "/webhooks/*"):
        driver.env.inject_error("POST", path, status=413, code=40005)
    assert "didn't take the file" in get_text(
        await driver.click_button(POST, driver.reed, timelapse)
    )
    assert len(driver.get_public_messages()) == 1
    await driver.click_button(POST, driver.reed, timelapse)
    assert [len(post.attachments) for post in driver.get_public_messages()[1:]] == [2]


async def test_private_game_timelapse_cannot_be_posted(driver, drawings):
    await driver.invoke_command("start", driver.willow, who="private")
    timelapse = await driver.click_button(
        "Time-lapse", driver.willow, await finish_private_game(driver, driver.willow)
    )
    assert timelapse.attachments and POST not in get_buttons(timelapse)
    assert "no finished game" in get_text(await driver.invoke_command("replay", driver.reed))
    assert "no finished game" in get_text(
        await driver.click_custom_id("rain:post-replay:1", driver.willow)
    )
    assert driver.get_public_messages() == []


async def test_daily_record_is_withheld_until_reveal_time(driver, drawings):
    game_over_message = await play_daily(driver, driver.willow)
    timelapse = await driver.click_button("Time-lapse", driver.willow, game_over_message)
    assert [file.filename.rpartition(".")[2] for file in timelapse.attachments] == ["webp"]
    revealed_at = (await driver.bot.session_finder.get_session(1)).config.shared_shuffle.revealed_at
    assert f"<t:{int(revealed_at.timestamp())}:R>" in get_text(timelapse)
    await driver.env.advance_time((revealed_at - driver.env.now()).total_seconds())
    assert (
        len((await driver.click_button("Time-lapse", driver.willow, game_over_message)).attachments)
        == 2
    )
    assert driver.get_public_messages() == []


async def test_any_member_can_post_timelapse_of_challenge_shuffle(driver, drawings):
    await driver.play_game("perfect-21", driver.willow)
    await make_challenge(driver, driver.willow)
    await post_timelapse(driver, driver.reed)
    assert len(driver.get_public_messages()[-1].attachments) == 2


async def test_daily_timelapse_opens_from_leaderboard_after_reveal(driver, drawings):
    await play_daily(driver, driver.willow)
    page = await driver.invoke_command("leaderboard", driver.reed, period="daily")
    hidden = await driver.select_option("#1", driver.reed, page)
    assert not hidden.attachments
    assert "Time-lapse" not in get_buttons(hidden)
    await driver.env.advance_time(48 * HOUR)
    row = await driver.select_option(
        "#1", driver.reed, await driver.click_button("Back", driver.reed, hidden)
    )
    assert row.attachments
    assert len((await driver.click_button("Time-lapse", driver.reed, row)).attachments) == 2
