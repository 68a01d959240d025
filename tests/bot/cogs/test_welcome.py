"""The welcome message: when it is posted, and guild setup from its buttons."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.limits import CHANNEL_SELECT, SELECT
from tests.process.fake import payloads
from tests.process.fake.faults import Fault
from tests.process.fake.ids import BOT_ID, new_id
from tests.process.host import wait_until

module_loop = pytest.mark.asyncio(loop_scope="module")


def create_guild_without_bot(host, **guild_options):
    """Create a guild that has not added the bot. Return the guild and its system channel."""
    guild = host.fake.guilds[host.fake.add_guild(bot=False, **guild_options)]
    guild.system_channel = host.fake.add_channel(guild.id)
    return guild, guild.system_channel


async def add_bot_and_get_welcome(host, **guild_options):
    """Add the bot to a new guild, and return the welcome message.

    Gateway events arrive in order, so the bot has by then received every earlier event.
    """
    await wait_until(lambda: host.bot.find_log_lines("ready: guild_count="))
    guild, channel = create_guild_without_bot(host, **guild_options)
    guild.add_bot()
    await wait_until(lambda: host.bot.find_log_lines(f"welcome posted server={guild.id}"))
    [post] = channel.public_messages
    return post


async def wait_for_reply(host, pending_event):
    event = await pending_event
    await host.bot.wait_for_outcome(event)
    return event.ephemeral_messages[-1]


async def click_button(host, member, message, label):
    return await wait_for_reply(
        host, host.fake.click_button(message, member, message.buttons[label]["custom_id"])
    )


async def select_option(host, member, message, label_suffix):
    [(menu, value)] = [
        (menu["custom_id"], option["value"])
        for menu in message.find_components(SELECT)
        for option in menu["options"]
        if option["label"].endswith(label_suffix)
    ]
    return await wait_for_reply(host, host.fake.select_values(message, member, menu, value))


def add_manager(post):
    post.channel.set_permissions(manager := new_id(), manage_guild=True)
    return manager


@module_loop
async def test_welcome_offers_help_and_start_to_all_and_setup_to_managers(shared_host):
    post, member = await add_bot_and_get_welcome(shared_host), new_id()
    assert list(post.buttons) == ["Start a lake", "How to play", "Set up", "Every morning"]
    assert post.files
    assert post.channel.notifications == []
    assert "Manage Server" in (await click_button(shared_host, member, post, "Set up")).text
    assert "Next" in (await click_button(shared_host, member, post, "How to play")).buttons
    starting = await shared_host.fake.click_button(
        post, member, post.buttons["Start a lake"]["custom_id"]
    )
    await shared_host.bot.wait_for_outcome(starting)
    assert ["Join" in message.buttons for message in post.channel.public_messages] == [False, True]


@module_loop
async def test_every_morning_button_enables_daily_post_for_managers_only(shared_host):
    post = await add_bot_and_get_welcome(shared_host)

    def query_daily_channel():
        sql = "SELECT daily_channel FROM communities WHERE id = ?"
        return shared_host.query_database(sql, post.channel.guild_id)[0][0]

    refusal = await click_button(shared_host, new_id(), post, "Every morning")
    assert "Manage Server" in refusal.text
    assert query_daily_channel() is None
    manager, news = add_manager(post), shared_host.fake.add_channel(post.channel.guild_id)
    page = await click_button(shared_host, manager, post, "Every morning")
    assert query_daily_channel() == post.channel.id
    assert "every day at **09:00**" in page.text and "(UTC)" in page.text
    assert "Choose a time zone" in page.buttons
    [picker] = page.find_components(CHANNEL_SELECT)
    await wait_for_reply(
        shared_host, shared_host.fake.select_values(page, manager, picker["custom_id"], news)
    )
    assert query_daily_channel() == news.id


@module_loop
async def test_welcome_setup_configures_zone_and_daily_post_in_five_clicks(shared_host):
    post = await add_bot_and_get_welcome(shared_host)
    manager, news = add_manager(post), shared_host.fake.add_channel(post.channel.guild_id)
    page = await click_button(shared_host, manager, post, "Set up")
    page = await click_button(shared_host, manager, page, "Choose a time zone")
    page = await select_option(shared_host, manager, page, "UTC+9")
    page = await select_option(shared_host, manager, page, "Tokyo")
    [picker] = page.find_components(CHANNEL_SELECT)
    page = await wait_for_reply(
        shared_host, shared_host.fake.select_values(page, manager, picker["custom_id"], news)
    )
    assert "⚠️" not in page.text
    assert "**Asia/Tokyo**" in page.text
    assert f"Morning post: **<#{news.id}>**" in page.text
    sql = "SELECT timezone, daily_channel FROM communities WHERE id = ?"
    assert shared_host.query_database(sql, news.guild_id) == [("Asia/Tokyo", news.id)]


@module_loop
@pytest.mark.parametrize(
    ("guild_locale", "manager_locale", "offered"),
    [
        ("en-US", "de", "de"),
        ("en-US", "es-419", "es"),
        ("de", "en-GB", "en"),
        ("de", "de", None),
        ("de", "it", None),
        ("en-US", "en-GB", None),
    ],
)
async def test_setup_offers_manager_language_until_one_is_chosen(
    shared_host, guild_locale, manager_locale, offered
):
    def list_language_custom_ids(page):
        ids = (button["custom_id"] for button in page.buttons.values())
        return [id_ for id_ in ids if id_.startswith("rain:set:language")]

    post = await add_bot_and_get_welcome(shared_host, locale=guild_locale)
    manager = add_manager(post)
    shared_host.fake.locales[manager] = manager_locale
    page = await wait_for_reply(
        shared_host, shared_host.fake.click_button(post, manager, "rain:settings")
    )
    assert list_language_custom_ids(page) == ([f"rain:set:language:{offered}"] if offered else [])
    if offered:
        assert (
            list_language_custom_ids(
                await wait_for_reply(
                    shared_host,
                    shared_host.fake.click_button(page, manager, list_language_custom_ids(page)[0]),
                )
            )
            == []
        )
        sql = "SELECT language FROM communities WHERE id = ?"
        assert shared_host.query_database(sql, post.channel.guild_id) == [(offered,)]


@module_loop
async def test_welcome_requires_send_permission_and_join_within_a_day(shared_host):
    (bare, bare_channel), (locked, locked_channel), (old, old_channel), (plain, plain_channel) = (
        create_guild_without_bot(shared_host) for _ in range(4)
    )
    bare.system_channel = None
    locked_channel.set_permissions(BOT_ID, send_messages=False)
    plain_channel.set_permissions(BOT_ID, attach_files=False)
    old.add_bot(at=datetime.now(UTC) - timedelta(hours=25))
    for guild in (bare, locked, plain):
        guild.add_bot()
    await add_bot_and_get_welcome(shared_host)
    [text_only_post] = await wait_until(lambda: plain_channel.public_messages)
    assert (text_only_post.files, len(text_only_post.buttons)) == ({}, 4)
    assert (
        bare_channel.public_messages
        == locked_channel.public_messages
        == old_channel.public_messages
        == []
    )


@module_loop
async def test_welcome_is_posted_again_when_bot_is_readded(shared_host):
    channel = (await add_bot_and_get_welcome(shared_host)).channel
    channel.guild.remove_bot()
    await wait_until(
        lambda: shared_host.bot.find_log_lines(f"guild removed: guild_id={channel.guild_id}")
    )
    channel.guild.add_bot()
    await wait_until(lambda: len(channel.public_messages) == 2)


async def test_welcome_is_not_posted_on_restart_reconnect_or_outage(host):
    gateway = host.fake.gateway
    earlier, old_channel = create_guild_without_bot(host)
    earlier.add_bot()
    await host.start_bot()
    await wait_until(lambda: host.query_database("SELECT 1 FROM communities WHERE had_bot"))
    channel = (await add_bot_and_get_welcome(host)).channel

    await host.restart_bot()
    await wait_until(lambda: host.bot.find_log_lines("ready: guild_count="))
    gateway.abort_connections()
    await wait_until(lambda: gateway.resumes)
    gateway.abort_connections(resumable=False)
    await wait_until(lambda: len(host.bot.find_log_lines("ready: guild_count=")) == 2)
    for guild in (earlier, channel.guild):
        guild.emit_event("GUILD_DELETE", {"id": str(guild.id), "unavailable": True})
        guild.emit_event("GUILD_CREATE", {**payloads.serialize_guild(guild), "unavailable": False})
        guild.emit_event("GUILD_CREATE", payloads.serialize_guild(guild))  # as if it were new
    await add_bot_and_get_welcome(host)
    assert host.bot.find_log_lines(f"guild joined: guild_id={earlier.id}")
    assert (len(old_channel.public_messages), len(channel.public_messages)) == (0, 1)


@module_loop
async def test_welcome_is_posted_once_after_lost_response(shared_host):
    shared_host.fake.faults.append(fault := Fault("send", status=502, takes_effect=True))
    post = await add_bot_and_get_welcome(shared_host)
    assert (fault.count, post.channel.public_messages) == (1, [post])
