"""Posting a time-lapse concurrently, or with a missing permission."""

import pytest

from tests.process.fake.ids import BOT_ID, new_id
from tests.process.game_driver import GameDriver, run_interactions

pytestmark = pytest.mark.asyncio(loop_scope="module")

POST = "Post in this channel"


async def open_timelapse(driver, member):
    event = await driver.run_interaction(driver.click_button("Time-lapse", member))
    return member, event.follow_ups[-1]


async def test_post_timelapse_requires_member_send_permission_but_not_attach_files(shared_host):
    driver = await GameDriver.create_with_game(shared_host, 2)
    await driver.skip_to_game_over()
    muted, other = driver.members
    driver.channel.set_permissions(muted, send_messages=False)
    driver.channel.set_permissions(BOT_ID, attach_files=False)
    refused = await driver.run_interaction(
        driver.click_button(POST, *await open_timelapse(driver, muted))
    )
    assert "You can't write" in refused.ephemeral_text
    assert len(driver.channel.public_messages) == 1
    await driver.run_interaction(driver.click_button(POST, *await open_timelapse(driver, other)))
    assert [len(message.files) for message in driver.channel.public_messages] == [1, 2]


async def test_concurrent_post_clicks_post_once_and_all_get_replies(shared_host):
    driver = await GameDriver.create_with_game(shared_host, 1)
    await driver.skip_to_game_over()
    pages = [await open_timelapse(driver, new_id()) for _ in range(8)]
    events = await run_interactions(
        shared_host, [driver.click_button(POST, *page) for page in pages]
    )
    assert [len(message.files) for message in driver.channel.public_messages] == [1, 2]
    assert sum("already posted" in event.ephemeral_text for event in events) == 7


@pytest.mark.parametrize("is_deleted", [True, False])
async def test_post_again_replaces_deleted_or_existing_timelapse(shared_host, is_deleted):
    driver = await GameDriver.create_with_game(shared_host, 1)
    await driver.skip_to_game_over()
    member = driver.members[0]
    await driver.run_interaction(driver.click_button(POST, *await open_timelapse(driver, member)))
    _, first_post = driver.channel.public_messages
    if is_deleted:
        first_post.delete_message()
    refused = await driver.run_interaction(
        driver.click_button(POST, *await open_timelapse(driver, member))
    )
    await driver.run_interaction(
        driver.click_button("Post it again", member, refused.follow_ups[-1])
    )
    _, second_post = driver.channel.public_messages
    assert second_post.id != first_post.id and len(second_post.files) == 2
