"""Playing by text, with `/rain play` and Describe."""

from gentle_rain.game.rules import Place
from gentle_rain.sessions.models import get_move_choice
from tests.bot.simcord_driver import get_alt_text, get_buttons, get_text, is_game_over_message
from tests.cases import load_case_game


async def autocomplete_move(driver, typed):
    return await driver.willow.autocomplete(driver.channel, "rain play", "move", typed)


async def test_describe_lists_each_spot_and_its_blossoms(driver):
    await driver.start_game(driver.willow, case="perfect-21")
    await driver.play_case_moves("perfect-21", move_count=5)
    game = (await driver.get_session()).game
    [spot] = [spot for spot in game.spots if spot.cell == (1, 1)]
    north, west = game.lake.tiles[1, 0][2], game.lake.tiles[0, 1][1]
    needs = f"{north} (north), {west} (west)."
    line = f"{spot.number}: 1 south 1 east. Touches: {needs} Opens: "
    text = get_text(
        await driver.click_button(
            "Describe", driver.reed, await driver.click_button("More", driver.reed)
        )
    )
    assert line in text
    assert f": 1 south 1 east. Needs: {needs}" in text
    assert "Open edges" in text
    assert line in get_alt_text(driver.game_message)


async def test_play_command_accepts_typed_and_autocompleted_moves(driver):
    willow = driver.willow
    await driver.start_game(willow, case="opening")
    assert "Choose `1`, `2` or `3`" in get_text(
        await driver.invoke_command("play", willow, move="seven")
    )
    choices = await autocomplete_move(driver, "")
    assert [s["name"] for s in choices] == [
        "1 · 1 north. Touches: purple (south).",
        "2 · 1 west. Touches: orange (east).",
        "3 · 1 east. Touches: yellow (west).",
    ]
    reply = await driver.invoke_command("play", willow, move=choices[2]["value"])
    assert "A lake of 2 tiles, 2 wide and 1 tall" in get_text(reply)
    assert "nothing changed" in get_text(
        await driver.invoke_command("play", willow, move=choices[0]["value"])
    )
    await driver.invoke_command("play", willow, move="  Spot 1 ")
    assert len((await driver.get_session()).game.lake.tiles) == 3
    assert len(driver.get_ephemeral_messages(willow)) == 1


async def test_move_autocomplete_caps_at_25_choices_and_filters(driver):
    await driver.play_game("wide-frontier", driver.willow)
    assert len(await autocomplete_move(driver, "")) == 25
    assert [s["name"].split()[0] for s in await autocomplete_move(driver, "3")] == ["3", "30"]
    assert [s["name"].split()[0] for s in await autocomplete_move(driver, "place ２９")] == ["29"]


async def test_move_autocomplete_matches_colour_prefix(driver):
    await driver.play_game("four-holes", driver.willow)
    choices = await autocomplete_move(driver, "BLU")
    assert all(s["name"].startswith("Blue ") for s in choices)
    [third] = [s["value"] for s in choices if s["name"].startswith("Blue 3 · south-east of")]
    await driver.invoke_command("play", driver.willow, move=third)
    assert (await driver.get_session()).game.lake.blossoms[0, 1] == "blue"


async def test_final_typed_move_replies_with_score(driver):
    await driver.start_game(driver.willow, case="perfect-21")
    await driver.play_case_moves("perfect-21", move_count=5)
    script = load_case_game("perfect-21").moves
    while not is_game_over_message(driver.game_message):
        game = (await driver.get_session()).game
        move = script[len(game.moves)]
        choice = get_move_choice(game, move)
        if isinstance(move, Place):
            typed = f"place {choice.number}"
        else:
            typed = f"open {choice.lily} {choice.hole or ''}"
        reply = await driver.invoke_command("play", driver.willow, move=typed)
    assert "The lake is in full bloom\n**Score 21**" in get_text(reply)
    assert "to come" not in get_text(reply)


async def test_zen_undo_is_typed_and_autocompleted(driver):
    await driver.start_game(driver.willow, mode="zen")
    await driver.play_move()
    assert [s["name"] for s in await autocomplete_move(driver, "un")] == ["Undo"]
    assert "A lake of 1 tile" in get_text(
        await driver.invoke_command("play", driver.willow, move="UNDO")
    )


async def test_typed_private_move_keeps_game_message_and_description(driver):
    await driver.invoke_command("start", driver.willow, who="private")
    for _ in range(2):
        await driver.invoke_command("play", driver.willow, move="1")
    game_message, description = driver.get_ephemeral_messages(driver.willow)
    assert "Look closer" in get_buttons(game_message)
    assert get_alt_text(game_message).startswith("A lake of 3 tiles")
    assert "Your private lake" in get_text(description)
    assert "A lake of 3 tiles" in get_text(description)
    assert driver.get_public_messages() == []


async def test_typed_move_preview_describes_spot(driver):
    await driver.start_game(driver.willow, case="opening")
    await driver.invoke_command("preferences", driver.willow, confirm=True)
    assert "1 west. Touches" in get_text(
        await driver.invoke_command("play", driver.willow, move="2")
    )
    assert (await driver.get_session()).game.moves == ()


async def test_long_description_is_paginated(driver, monkeypatch):
    monkeypatch.setattr("bot.presentation.describe.MAX_DESCRIPTION_LENGTH", 1500)
    await driver.play_game("wide-frontier", driver.willow)
    pages = [await driver.invoke_command("play", driver.willow)]
    while "Next" in get_buttons(pages[-1]):
        pages.append(await driver.click_button("Next", driver.willow, pages[-1]))
    assert len(pages) > 1
    assert "\n30: " in "".join(map(get_text, pages))
    assert "Open edges" in "".join(map(get_text, pages[1:]))
