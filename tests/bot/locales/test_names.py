"""Display names: escaping, invisible names, right-to-left isolation, and disambiguation."""

import pytest

from bot.locales.catalogues import get_localizer
from bot.locales.names import SHORT_NAME_LENGTH, escape_name, format_player_label, sanitize_name
from gentle_rain.participants import Player, disambiguate_players

t = get_localizer("en")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Zoë 🌧️", "Zoë 🌧️"),
        ("# big\nline", r"\# big line"),
        ("https://a.b", r"https\:\/\/a\.b"),
        ("<:x:1> :y:", r"\<\:x\:1\> \:y\:"),
        ("{link}", r"\{link\}"),
        ("ab\u202ecd\\", "abcd\\\\"),
        (None, "a visitor"),
    ],
)
def test_escape_name_escapes_markup(name, expected):
    assert escape_name(t, name) == expected


@pytest.mark.parametrize("name", ["\u200b", "\u3164", "\u2800 \u2800", "\u200d\ufe0f", "\u17b5"])
def test_escape_name_replaces_invisible_name(name):
    assert escape_name(t, name) == "Nameless"


@pytest.mark.parametrize("name", ["سلمى", "Noa נועה", "٤٢", "a\U00010d4a"])
def test_escape_name_isolates_rtl_name(name):
    assert escape_name(t, name) == f"\u2068{name}\u2069"
    assert escape_name(t, f"\u2069{name}\u2067") == f"\u2068{name}\u2069"


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["[Night Owls] Alexandra", "[Night Owls] Alexander"], ["Alexandra", "Alexander"]),
        (["Alexandra | she/her", "Josephine | she/her"], ["Alexandra…/her", "Josephine…/her"]),
        (["The Night Owls Fern", "The Night Owls Moss"], ["The Night…Fern", "The Night…Moss"]),
        (["[A] Sam", "[B] Sam"], ["[A] Sam", "[B] Sam"]),
        (["[Night Owls] Sam", "[Early Larks] Sam"], ["Sam", "Sam (2)"]),
        (["Sam", "Fern", "sam", "S\u200bam"], ["Sam", "Fern", "sam (2)", "Sam (3)"]),
        ([None, None], ["a visitor", "a visitor"]),
    ],
)
def test_disambiguate_players_gives_distinct_labels(names, expected):
    players = disambiguate_players(
        Player(number, number, name) for number, name in enumerate(names)
    )
    assert [
        format_player_label(t, player, SHORT_NAME_LENGTH) for player in players.values()
    ] == expected


SCOTLAND = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"


def test_sanitize_name_keeps_flags_whole():
    assert sanitize_name(t, "Catherine 🇨🇦🇺🇸🌸", SHORT_NAME_LENGTH) == "Catherine…🇺🇸🌸"
    assert sanitize_name(t, f"Isla {SCOTLAND}") == f"Isla {SCOTLAND}"
    assert sanitize_name(t, "Isla\U000e0067\U000e007f") == "Isla"


@pytest.mark.parametrize("cluster", ["🇨🇦", "👋🏽", "e\u0301", SCOTLAND, "👩\u200d🌾", "कि"])
def test_sanitize_name_keeps_or_drops_each_grapheme_cluster_whole(cluster):
    for max_length in range(3, 30):
        label = sanitize_name(t, cluster * 16, max_length)
        assert label.replace(cluster, "") == "…"
        assert len(label) <= max_length
