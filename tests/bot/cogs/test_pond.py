"""`/rain pond`, its album, and the pond in an ending."""

from dataclasses import replace

from bot.locales.catalogues import get_localizer, list_languages
from bot.presentation.pond import describe_pond, format_next_milestone, format_planting
from bot.runtime import worker
from gentle_rain.participants import ScopeKind
from gentle_rain.pond.milestones import PondTotals
from gentle_rain.pond.models import Animal, Milestone, PondScene
from gentle_rain.pond.service import Planting, Pond
from gentle_rain.privacy.erasure import ErasureService
from render.pond.scene import draw_pond
from tests.bot.cogs.playing import finish_private_game
from tests.bot.simcord_driver import get_alt_text, get_buttons, get_text
from tests.service_harness import make_invoker

RULE = "-# Every finished lake plants its blossoms, once for each member who placed a tile."
GROWN = Pond(1, PondTotals(10**5, (125_000,) * 8), tuple(Animal), 12)


async def test_empty_pond_shows_rule_and_offers_start(driver):
    page = await driver.invoke_command("pond", driver.willow)
    assert get_text(page).splitlines() == [
        "### Our pond · 0 blossoms",
        "Finish one lake to lay the stepping stones.",
        RULE,
    ]
    assert get_alt_text(page) == "A pond of still water."
    assert list(get_buttons(page)) == ["Start a lake", "Wildlife", "Post here"]


async def test_ending_announces_planting_and_links_to_pond(driver):
    driver.env.backend.advance_clock(12 * 3600)  # at midnight, fireflies would come too
    await driver.play_game("rain-ends", driver.willow, driver.reed)
    assert get_text(driver.game_message).splitlines()[-1] == (
        "🌸 **+12 blossoms** for our pond · New: the stepping stones · First sighting: a dragonfly"
    )
    page = await driver.click_more_item("Our pond", driver.fern)
    assert get_text(page).splitlines() == [
        "### Our pond · 12 blossoms",
        "88 more blossoms until the lantern",
        RULE,
    ]
    assert get_alt_text(page).endswith(
        "Its garden: the stepping stones. Its wildlife: a dragonfly."
    )
    await driver.play_game("rain-ends", driver.willow, driver.reed)
    assert get_text(driver.game_message).splitlines()[-1] == "🌸 **+12 blossoms** for our pond"


async def test_private_ending_plants_only_after_add_to_leaderboard(driver):
    await driver.invoke_command("start", driver.willow, who="private")
    await finish_private_game(driver, driver.willow)
    ending = driver.get_last_ephemeral(driver.willow)
    assert "pond" not in get_text(ending)
    question = await driver.click_button("Add to leaderboard", driver.willow, ending)
    ending = await driver.click_button("Add it", driver.willow, question)
    assert "for our pond · New: the stepping stones" in get_text(ending)


async def test_album_lists_sighting_with_escaped_names_and_clues(driver, harness):
    harness.now = driver.env.now().replace(hour=12)
    willow, reed = map(driver.make_invoker, (driver.willow, driver.reed))
    await harness.play_game(replace(willow, name="*W*"), reed, case="rain-ends")
    await ErasureService(harness.database, harness.get_time).erase_user(reed.user_id)
    page = await driver.invoke_command("pond", driver.fern)
    album = await driver.click_button("Wildlife", driver.fern, page)
    lines = get_text(album).splitlines()
    assert lines[0] == "### Wildlife · 1/8"
    assert lines[6:8] == [
        "**A dragonfly** came for somebody's first shared lake here.",
        f"-# <t:{int(harness.now.timestamp())}:d> · \\*W\\* and a visitor",
    ]
    assert sum(line.startswith("❔ Something") for line in lines) == 7
    assert get_alt_text(album) == "Seen so far: a dragonfly."
    assert "Our pond · 12" in get_text(await driver.click_button("Back", driver.fern, album))


async def test_post_here_posts_scope_picture_once_a_minute(driver, harness):
    await harness.play_game(make_invoker(0, 7, 7, kind=ScopeKind.BOT_DM))
    for member in (driver.willow, driver.reed):
        page = await driver.invoke_command("pond", member)
        reply = await driver.click_button("Post here", member, page)
    assert get_text(reply).startswith("The pond can be posted here once a minute.")
    [post] = [m for m in driver.get_public_messages() if "Our pond" in get_buttons(m)]
    scene = PondScene(driver.guild.id, (0,) * 8, (), ())
    assert driver.download_attachment(post.attachments[0]) == draw_pond(
        scene, driver.env.now().hour
    )
    assert RULE in get_text(await driver.click_button("Our pond", driver.fern, post))


def test_grown_pond_description_fits_alt_text_in_every_language():
    descriptions = {describe_pond(get_localizer(code), GROWN) for code in list_languages()}
    assert len(descriptions) >= 8
    assert max(map(len, descriptions)) <= 1024


def test_complete_garden_names_no_next_milestone():
    assert format_next_milestone(get_localizer("en"), GROWN.totals).startswith("The garden is")


def test_planting_without_blossoms_names_only_its_news():
    t = get_localizer("en")
    planting = Planting(0, (Milestone.STEPPING_STONES,), (Animal.SNAIL,), (Animal.SNAIL,))
    assert format_planting(t, planting) == "🌸 New: the stepping stones · First sighting: a snail"
    assert format_planting(t, Planting()) is None


async def send_daily_post(driver):
    manager = driver.add_member("Heron", manage_guild=True)
    await driver.invoke_command("settings", manager, daily_channel=driver.channel)
    driver.env.backend.advance_clock(9.5 * 3600)
    await driver.run_due_jobs()
    [post] = [m for m in driver.get_public_messages() if "Our pond" in get_buttons(m)]
    return post


async def test_daily_post_shows_pond_in_morning_light(driver, harness):
    harness.now = driver.env.now()
    await harness.play_game(driver.make_invoker(driver.willow), case="perfect-21")
    post = await send_daily_post(driver)
    animals = tuple(await driver.bot.pond_service.get_album(driver.guild.id))
    scene = PondScene(driver.guild.id, (1,) * 8, (Milestone.STEPPING_STONES,), animals)
    assert driver.download_attachment(post.attachments[0]) == draw_pond(scene, 9)
    assert "8 blossoms" in get_text(await driver.click_button("Our pond", driver.reed, post))


async def test_daily_post_describes_pond_if_worker_queue_is_full(driver, monkeypatch):
    monkeypatch.setitem(worker.MAX_WAITING, worker.Priority.POND, 0)
    post = await send_daily_post(driver)
    assert not post.attachments
    assert get_text(post).endswith("\n-# A pond of still water.")
