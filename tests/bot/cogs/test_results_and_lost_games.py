"""End-to-end checks that open games stay reachable and that unranked results are not counted."""

from datetime import UTC, datetime, timedelta

from tests.process.fake.ids import new_id
from tests.process.game_driver import (
    GameDriver,
    get_move_buttons,
    is_game_message,
    parse_game_id,
    parse_tile_count,
)
from tests.process.host import wait_until
from tests.process.scenarios import PrivateGameDriver, create_manager_driver


def advance_clock_to(host, hour):
    """Advance the clock to the next `hour` o'clock in UTC."""
    now = datetime.now(UTC) + timedelta(seconds=host.fake.clock_offset)
    target = now.replace(hour=hour, minute=0, second=0)
    host.advance_clock(seconds=((target - now) % timedelta(days=1)).total_seconds())


def get_score(host, game_id):
    [(score,)] = host.query_database("SELECT score FROM results WHERE game_id = ?", game_id)
    return score


async def click_buttons(player, message, *labels):
    """Click each label on the page that the previous click opened. Return the last interaction."""
    for label in labels:
        event = await player.run_interaction(player.click_button(label, player.members[0], message))
        message = event.ephemeral_messages[-1] if event.ephemeral_messages else None
    return event


async def invoke_command(player, name, **options):
    return await player.run_interaction(player.invoke_command(name, **options))


def dismiss_ephemeral_messages(player):
    for message in player.channel.get_ephemeral_messages(player.members[0]):
        message.dismiss_message()


async def finish_game(player):
    """Finish `player`'s latest private game, and return its game id."""
    game_id = parse_game_id(player.game_message)
    await player.play_move()  # the first tile records the attempt, which skipping would not
    await player.skip_to_game_over()
    return game_id


async def test_idle_solo_game_survives_displacement_when_owner_has_private_game(host):
    await host.start_bot()
    owner = await PrivateGameDriver.create_in_same_channel(GameDriver(host))
    await owner.play_move()
    private_id = parse_game_id(owner.game_message)
    public = await GameDriver(host, channel=owner.channel, members=owner.members).start_game(
        who="solo"
    )
    await public.play_move()
    solo_id = parse_game_id(public.game_message)
    host.advance_clock(minutes=31)

    stranger = await GameDriver(host, 1, channel=owner.channel).start_game()
    assert parse_game_id(stranger.game_message) not in (private_id, solo_id)
    await stranger.assert_playable()

    notice = await wait_until(
        lambda: next((m for m in owner.channel.public_messages if "Continue" in m.buttons), None)
    )
    [(owner_name,)] = host.query_database(
        "SELECT name FROM identities WHERE user_id = ?", *owner.members
    )
    refused = await click_buttons(stranger, notice, "Continue")
    assert owner_name in refused.ephemeral_text and "private lake" in refused.ephemeral_text
    assert not any(map(is_game_message, owner.channel.get_ephemeral_messages(stranger.members[0])))

    await click_buttons(owner, notice, "Continue")
    assert parse_game_id(owner.game_message) == solo_id
    await host.restart_bot()
    opened = set()
    for label in ("Open 1", "Open 2"):
        dismiss_ephemeral_messages(owner)
        [page] = (await invoke_command(owner, "games")).ephemeral_messages
        await click_buttons(owner, page, label)
        assert parse_tile_count(owner.game_message) == 2
        opened.add(parse_game_id(owner.game_message))
    assert opened == {private_id, solo_id}

    await owner.play_move()
    assert parse_tile_count(owner.game_message) == 3 and get_move_buttons(stranger.game_message)
    [prompt] = (await invoke_command(owner, "play", move="1")).ephemeral_messages
    private_labels = [label for label in prompt.buttons if label.startswith("Your private lake")]
    assert len(private_labels) == 2


async def test_games_command_opens_earlier_private_result_for_leaderboard(host):
    await host.start_bot()
    player = await PrivateGameDriver.create_in_same_channel(GameDriver(host))
    earlier_id = await finish_game(player)
    dismiss_ephemeral_messages(player)
    await player.start_game(who="private")
    await finish_game(player)
    dismiss_ephemeral_messages(player)

    [page] = (await invoke_command(player, "games")).ephemeral_messages
    assert f"**2** · Score {get_score(host, earlier_id)} · Your private lake" in page.text
    await click_buttons(player, page, "Result 2")
    assert parse_game_id(player.game_message) == earlier_id
    await click_buttons(player, player.game_message, "Add to leaderboard", "Add it")
    assert host.query_database("SELECT game_id FROM results WHERE leaderboard NOT NULL") == [
        (earlier_id,)
    ]
    leaderboard = await invoke_command(player, "leaderboard")
    assert f"🥇 **{get_score(host, earlier_id)}**" in leaderboard.ephemeral_text


async def test_challenge_message_omits_replays_of_daily(host):
    advance_clock_to(host, 12)
    await host.start_bot()
    channel = GameDriver(host).channel
    poster, rival, newcomer = (PrivateGameDriver(host, 1, channel=channel) for _ in range(3))
    for player in (rival, poster):
        await invoke_command(player, "daily")
        await finish_game(player)
    await click_buttons(poster, poster.game_message, "More", "Try this shuffle again")
    await finish_game(poster)
    host.advance_clock(days=2)

    prompt = await click_buttons(poster, poster.game_message, "More", "Challenge")
    question_text = prompt.ephemeral_text
    await click_buttons(poster, prompt.ephemeral_messages[-1], "Post the challenge")
    [challenge_message] = channel.public_messages
    for player in (rival, newcomer):
        await click_buttons(player, challenge_message, "Play alone")
        opening_text = player.game_message.text
        game_id = await finish_game(player)
        for text in (opening_text, player.game_message.text):
            assert ("Practice: not ranked" in text) == (player is rival)

    assert "Practice: not ranked" in question_text
    assert "**#1** of 1 in this challenge" in newcomer.game_message.text
    await wait_until(lambda: "🥇" in challenge_message.text)
    [row] = [
        line for line in challenge_message.text.splitlines() if line.startswith(("🥇", "🥈", "🥉"))
    ]
    assert row.startswith(f"🥇 **{get_score(host, game_id)}**")
    assert row.endswith(str(newcomer.members[0])[-6:]), "the name ends with the user id"


async def test_late_daily_is_omitted_from_daily_post_leaderboard_and_streak(host):
    advance_clock_to(host, 12)
    await host.start_bot()
    manager = create_manager_driver(host)
    await invoke_command(manager, "settings", daily_channel=manager.channel)
    player = PrivateGameDriver(host, channel=manager.channel, members=[new_id()])
    await invoke_command(player, "daily")
    await player.play_move()
    advance_clock_to(host, 4)
    await finish_game(player)
    assert (
        "Late: not ranked" in player.game_message.text and "Streak" not in player.game_message.text
    )

    advance_clock_to(host, 10)
    [board] = (await invoke_command(player, "leaderboard", period="daily-week")).ephemeral_messages
    assert "🥇" not in board.text
    assert host.query_database("SELECT leaderboard FROM results") == [(None,)]
    await host.run_due_jobs()
    post, *_ = await wait_until(lambda: manager.channel.public_messages)
    assert "Play today to start a server streak" in post.text
    assert "Yesterday's daily lake" not in post.text
