"""Parsing typed moves."""

import gettext

import pytest
from babel import Locale

from bot.cogs.game.typed_moves import Keyword, parse_move
from bot.locales.catalogues import get_localizer, list_languages
from bot.locales.localizer import Localizer
from bot.locales.names import format_choice_label, format_colour
from gentle_rain.game.tiles import Lily
from gentle_rain.sessions.models import BlossomChoice, SpotChoice, find_choice
from tests.cases import load_case_game


class StubTranslations(gettext.NullTranslations):
    def __init__(self, fillers, **words):
        super().__init__()
        self.fillers, self.words = fillers, words

    def gettext(self, message):
        return self.words.get(message, message)

    def pgettext(self, context, message):
        return self.fillers if "typed move" in context else self.gettext(message)


GERMAN = Localizer(Locale("de"), StubTranslations("öffne loch", white="weiß", Undo="Rückgängig"))
JAPANESE = Localizer(
    Locale("ja"), StubTranslations("番 に を 置く 開く 穴", yellow="黄色", pink="ピンク")
)
KOREAN = Localizer(Locale("ko"), StubTranslations("번 에 놓기", red="빨강"))


@pytest.mark.parametrize(
    ("case", "typed", "choice"),
    [
        ("opening", " #02 ", SpotChoice(2)),
        ("opening", "３", SpotChoice(3)),
        ("opening", "3 · 1 east, touches yellow", SpotChoice(3)),
        ("opening", "place 1", SpotChoice(1)),
        ("opening", "Place it at spot 1, please!", SpotChoice(1)),
        ("opening", "-1", None),
        ("opening", "−1", None),
        ("opening", "1 2", None),
        ("opening", "1.5", None),
        ("opening", "4", None),
        ("opening", "1 north", None),
        ("opening", "not 1", None),
        ("opening", "undo 1", None),
        ("opening", "place", None),
        ("four-holes", "Hole 3  BLUE", BlossomChoice(Lily.BLUE, 3)),
        ("four-holes", "red1", BlossomChoice(Lily.RED, 1)),
        ("four-holes", "open red in hole 1", BlossomChoice(Lily.RED, 1)),
        ("four-holes", "redo 1", None),
        ("four-holes", "red or blue 1", None),
        ("four-holes", "blue", None),
        ("four-holes", "1", None),
    ],
)
def test_parse_move_tolerates_formatting_and_rejects_ambiguity(case, typed, choice):
    assert find_choice(load_case_game(case), parse_move(get_localizer("en"), typed)) == choice


@pytest.mark.parametrize(
    ("t", "typed", "expected"),
    [
        (GERMAN, "OFFNE WEISS", BlossomChoice(Lily.WHITE)),
        (GERMAN, "open black", BlossomChoice(Lily.BLACK)),
        (GERMAN, "ruckgangig", Keyword.UNDO),
        (GERMAN, "Undo", Keyword.UNDO),
        (GERMAN, "nicht weiß", None),
        (JAPANESE, "３番に置く", SpotChoice(3)),
        (JAPANESE, "穴２に黄色を開く", BlossomChoice(Lily.YELLOW, 2)),
        (JAPANESE, "ﾋﾟﾝｸ", BlossomChoice(Lily.PINK)),
        (JAPANESE, "黄色以外", None),
        (KOREAN, "2번에빨강", BlossomChoice(Lily.RED, 2)),
    ],
)
def test_parse_move_accepts_member_language_and_english(t, typed, expected):
    assert parse_move(t, typed) == expected


@pytest.mark.parametrize("name", list_languages())
def test_parse_move_accepts_every_button_label(name):
    t = get_localizer(name)
    for lily in Lily:
        assert parse_move(t, format_colour(t, lily)) == parse_move(t, lily) == BlossomChoice(lily)
        assert parse_move(t, format_choice_label(t, BlossomChoice(lily, 2))) == BlossomChoice(
            lily, 2
        )
    assert parse_move(t, t("Undo")) is Keyword.UNDO


@pytest.mark.parametrize(
    ("typed", "lily"), [("ぴんく", Lily.PINK), ("アカ", Lily.RED), ("おれんじを開く", Lily.ORANGE)]
)
def test_parse_move_accepts_hiragana_and_katakana(typed, lily):
    assert parse_move(get_localizer("ja"), typed) == BlossomChoice(lily)


@pytest.mark.parametrize(
    ("code", "typed"), [("es", "flor roja"), ("de", "rote"), ("ru", "КРАСНУЮ"), ("ja", "あか")]
)
def test_parse_move_accepts_inflected_colours(code, typed):
    assert parse_move(get_localizer(code), typed) == BlossomChoice(Lily.RED)
