"""A slash command that matches several sessions asks the invoker to choose."""

import pytest

from tests.bot.simcord_driver import get_buttons, get_text

PUBLIC, PRIVATE = "The public lake", "Your private lake"


async def get_turn_counts(driver):
    return [len((await driver.bot.session_finder.get_session(game_id)).turns) for game_id in (1, 2)]


@pytest.mark.parametrize(
    ("session_label", "expected_counts"), [(PUBLIC, [1, 0]), (PRIVATE, [0, 1])]
)
async def test_ambiguous_typed_move_waits_for_session_choice(
    driver, session_label, expected_counts
):
    willow = driver.willow
    await driver.start_game(willow, driver.reed, case="opening")
    game_message = await driver.invoke_command("start", willow, who="private")
    await driver.click_button(
        "Describe", willow, await driver.click_button("More", willow, game_message)
    )
    prompt = await driver.invoke_command("play", willow, move="1")
    assert get_text(prompt) == "Which lake do you mean?"
    assert list(get_buttons(prompt)) == [PUBLIC, PRIVATE, "Cancel"]
    assert await get_turn_counts(driver) == [0, 0]
    await driver.click_button(session_label, willow, prompt)
    assert await get_turn_counts(driver) == expected_counts
    assert "A lake of 2 tiles" in get_text(driver.get_last_ephemeral(willow))


async def test_stale_session_choice_places_nothing(driver):
    await driver.start_game(driver.reed, who="anyone")
    await driver.invoke_command("start", driver.willow, who="private")
    prompt = await driver.invoke_command("play", driver.willow, move="1")
    await driver.play_move(driver.reed)
    assert "nothing changed" in get_text(await driver.click_button(PUBLIC, driver.willow, prompt))
    assert await get_turn_counts(driver) == [1, 0]


@pytest.mark.parametrize("session_label", [PUBLIC, "Your private zen lake"])
@pytest.mark.parametrize(
    ("command", "expected_text"),
    [
        ("play", "In hand"),
        ("tiles", "still to come"),
        ("end", "End your game?"),
    ],
)
async def test_ambiguous_command_prompts_and_reply_names_session(
    driver, command, expected_text, session_label
):
    await driver.start_game(driver.willow, mode="zen")
    await driver.invoke_command("start", driver.willow, mode="zen", who="private")
    reply = await driver.click_button(
        session_label, driver.willow, await driver.invoke_command(command, driver.willow)
    )
    assert expected_text in get_text(reply) and session_label in get_text(reply)


async def test_ambiguous_typed_undo_prompts_and_replies_with_description(driver):
    await driver.start_game(driver.willow, mode="zen")
    await driver.play_move()
    await driver.click_button(
        "1",
        driver.willow,
        await driver.invoke_command("start", driver.willow, mode="zen", who="private"),
    )
    prompt = await driver.invoke_command("play", driver.willow, move="undo")
    assert "A lake of 1 tile" in get_text(await driver.click_button(PUBLIC, driver.willow, prompt))
    assert await get_turn_counts(driver) == [0, 1]


async def test_autocomplete_choice_identifies_session_without_prompt(driver):
    await driver.start_game(driver.willow)
    await driver.invoke_command("start", driver.willow, who="private")
    choices = await driver.willow.autocomplete(driver.channel, "rain play", "move", "1")
    assert [each["name"].split(" · ")[1] for each in choices] == [PUBLIC, PRIVATE]
    await driver.invoke_command("play", driver.willow, move=choices[1]["value"])
    assert await get_turn_counts(driver) == [0, 1]


async def test_other_members_solo_game_is_not_a_candidate(driver):
    await driver.start_game(driver.reed, who="solo")
    await driver.invoke_command("start", driver.willow, who="private")
    await driver.invoke_command("play", driver.willow, move="1")
    assert await get_turn_counts(driver) == [0, 1]


async def test_private_candidates_are_labelled_by_channel(driver):
    parent_channel = driver.channel
    await driver.invoke_command("start", driver.willow, who="private")
    driver.env.backend.create_thread(parent_channel.id, "pond", driver.willow.id)
    await driver.env.settle()
    [driver.channel] = parent_channel.threads
    await driver.invoke_command("start", driver.willow, who="private")
    driver.channel = driver.guild.create_text_channel("porch")
    prompt = await driver.invoke_command("play", driver.willow, move="1")
    assert set(get_buttons(prompt)) == {f"{PRIVATE} · #lake", f"{PRIVATE} · #pond", "Cancel"}
    await driver.click_button(f"{PRIVATE} · #pond", driver.willow, prompt)
    assert await get_turn_counts(driver) == [0, 1]


@pytest.mark.parametrize(
    ("session_label", "expected_text"),
    [(PUBLIC, "The guide would choose"), (PRIVATE, "With a hint")],
)
async def test_hint_applies_to_chosen_session(driver, session_label, expected_text):
    await driver.start_game(driver.willow, mode="zen")
    await driver.invoke_command("start", driver.willow, who="private")
    assert expected_text in get_text(
        await driver.click_button(
            session_label, driver.willow, await driver.invoke_command("hint", driver.willow)
        )
    )


async def test_session_choice_keeps_move_confirmation(driver):
    await driver.invoke_command("preferences", driver.willow, confirm=True)
    await driver.start_game(driver.willow, case="opening")
    await driver.invoke_command("start", driver.willow, who="private")
    preview = await driver.click_button(
        PUBLIC, driver.willow, await driver.invoke_command("play", driver.willow, move="2")
    )
    assert "1 west. Touches" in get_text(preview)
    assert "A lake of 2 tiles" in get_text(
        await driver.click_button("Place here", driver.willow, preview)
    )
    assert await get_turn_counts(driver) == [1, 0]
