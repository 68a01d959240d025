"""The list of unseen tiles."""

from gentle_rain.sessions.models import get_choices
from render.move_preview import draw_unseen_tiles
from tests.bot.simcord_driver import get_alt_text, get_text


async def test_tiles_command_shows_unseen_tiles_to_any_member(driver):
    await driver.start_game(driver.willow, case="opening")
    reply = await driver.invoke_command("tiles", driver.reed)
    unseen = frozenset(range(28)) - {4, 18}
    assert driver.download_attachment(reply.attachments[0]) == draw_unseen_tiles(unseen)
    assert len(get_alt_text(reply).splitlines()) == 1 + 26
    assert not (await driver.get_session()).hinted


async def test_tiles_button_reports_empty_pile_as_text(driver):
    await driver.start_game(driver.willow, case="rain-ends")
    await driver.play_case_moves("rain-ends", move_count=1)
    session, invoker = await driver.get_session(), driver.make_invoker(driver.willow)
    while session.game.pile:
        session = await driver.bot.session_service.play_move(
            invoker, session.ref, next(iter(get_choices(session.game)))
        )
    reply = await driver.click_button(
        "Tiles", driver.willow, await driver.click_button("More", driver.willow)
    )
    assert "The pile is empty" in get_text(reply)
    assert not reply.attachments
