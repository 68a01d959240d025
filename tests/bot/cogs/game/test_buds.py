"""The 🌱 on spots that plant a bud, and the same information in words."""

import pytest

from bot.locales.catalogues import get_localizer
from bot.presentation import describe
from gentle_rain.game.buds import find_bud_spots
from tests.bot.simcord_driver import get_alt_text, get_buttons, get_select_options, get_text
from tests.gentle_rain.game.samples import get_sample_position

t = get_localizer("en")


@pytest.mark.parametrize(("case", "move_count"), [("perfect-21", 5), ("wide-frontier", 23)])
async def test_spot_components_and_descriptions_show_buds(driver, case, move_count):
    await driver.start_game(driver.willow, case=case)
    await driver.play_case_moves(case, move_count)
    game, message = (await driver.get_session()).game, driver.game_message
    numbers = [str(spot.number) for spot in find_bud_spots(game)]
    assert numbers
    emoji_by_label = {
        component["label"]: component["emoji"]["name"]
        for component in [*get_buttons(message).values(), *get_select_options(message)]
        if component["label"].isdigit() and component.get("emoji")
    }
    assert emoji_by_label == dict.fromkeys(numbers, "🌱") | {
        str(spot.number): "✨" for spot in game.spots if spot.lilies
    }
    line = f"Spots that plant a bud (a gap where a blossom could open): {', '.join(numbers)}."
    assert line in get_text(await driver.invoke_command("play", driver.willow))
    assert line in get_alt_text(message)


def test_describe_position_omits_bud_line_before_any_spot():
    game = get_sample_position("wide-frontier", 23)
    text, _, bud_line = describe.describe_position(t, game, 1024).rpartition("\n")
    assert bud_line.startswith("Spots that plant a bud")
    assert describe.describe_position(t, game, len(text)) == text


def test_format_bud_planted_names_player():
    assert describe.format_bud_planted(t, "Reed") == "Reed planted a bud"
