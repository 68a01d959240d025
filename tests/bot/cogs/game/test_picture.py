"""The lake image is redrawn only when the position changes, and an ending has its local light."""

from zoneinfo import ZoneInfo

import pytest

from bot.presentation import picture
from render.light import Light
from render.picture import draw_lake
from tests.bot.simcord_driver import draw_lazy_image


async def test_join_does_not_redraw_lake_image(driver, monkeypatch):
    drawn = []

    def record_draw(game, **options):
        drawn.append(game.moves)
        return draw_lake(game, **options)

    monkeypatch.setattr(picture, "draw_lake", record_draw)
    await driver.start_game(driver.willow, driver.reed, case="opening")
    assert drawn == [()]
    await driver.play_move()
    game = (await driver.get_session()).game
    assert drawn == [(), game.moves]
    assert driver.download_attachment(driver.game_message.attachments[0]) == draw_lake(game)


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/New_York"])  # never in the same light
async def test_ending_and_timelapse_use_guild_time_zone_and_game_id(driver, monkeypatch, zone):
    timelapse_postcards = []

    def record_timelapse(_, postcard):
        timelapse_postcards.append(draw_lazy_image(postcard))
        return b"an animation"

    monkeypatch.setattr(
        driver.get_cog_module("TimelapseCog"), "draw_timelapse_low_memory", record_timelapse
    )
    await driver.invoke_command(
        "settings", driver.add_member("Alder", manage_guild=True), timezone=zone
    )
    await driver.play_game("last-tile-wins", driver.willow)
    session = await driver.bot.history_service.get_viewable_session(
        driver.make_invoker(driver.willow), None
    )
    expected = {
        "light": Light.from_hour(session.moved_at.astimezone(ZoneInfo(zone)).hour),
        "seed": session.id,
        "animals": (await driver.bot.pond_service.get_planting(session.id)).animals,
    }
    assert "heron" in expected["animals"]
    [attachment] = driver.get_public_messages()[-1].attachments
    assert driver.download_attachment(attachment) == draw_lake(session.game, **expected)
    await driver.invoke_command("replay", driver.willow)
    assert timelapse_postcards == [draw_lake(session.game, **expected)]
