"""The help pages."""

from bot.cogs.help.pages import PAGES
from render.lessons import Lesson
from tests.bot.simcord_driver import get_alt_text, get_buttons, get_text


async def test_help_pages_are_short_illustrated_and_cover_rules(driver):
    pages = [await driver.invoke_command("help", driver.willow)]
    pictures = {driver.download_attachment(pages[0].attachments[0])}
    while "Next" in get_buttons(pages[-1]):
        pages.append(await driver.click_button("Next", driver.willow, pages[-1]))
        pictures.add(driver.download_attachment(pages[-1].attachments[0]))
    assert "one slow breath" in get_text(pages[0])
    assert "Kevin Wilson" in get_text(pages[-1])
    assert "Incredible Dream Studios" in get_text(pages[-1])
    assert len(pages) == len(pictures) == len({get_alt_text(page) for page in pages}) == len(Lesson)
    assert max(len(get_text(page)) for page in pages) < 400
    assert driver.get_public_messages() == []
    assert len(driver.get_ephemeral_messages(driver.willow)) == 1

    help_text = " ".join(map(get_text, pages))
    for topic in ("gaps that many tiles fit", "put aside", "opens nothing", "tray", "**Describe**"):
        assert topic in help_text
    assert all(feature in help_text for feature in ("**More**", "**point**", "try a spot"))


async def test_help_opens_by_buttons_and_is_deleted_on_next_move(driver):
    await driver.start_game(driver.willow)
    page = await driver.click_button(
        "Help", driver.willow, await driver.click_button("More", driver.willow)
    )
    second = await driver.click_button("Next", driver.willow, page)
    assert get_text(await driver.click_button("Back", driver.willow, second)) == get_text(page)
    await driver.play_move()
    assert driver.get_ephemeral_messages(driver.willow) == []


def test_first_three_help_pages_keep_released_indexes():
    assert [int(lesson) for lesson in PAGES[:3]] == [0, 1, 2]
