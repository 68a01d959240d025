"""`fold_text` ignores case, accents and width, but keeps the marks that spell a word."""

import pytest

from bot.locales.parsing import fold_text


@pytest.mark.parametrize(
    ("typed", "equivalent"),
    [
        (" WEISS  ２ ", "Weiß 2"),
        ("dias", "días"),
        ("ЧЕРНЫЙ", "чёрный"),
        ("ﾋﾟﾝｸ", "ピンク"),
        ("ぴんく", "ピンク"),
        ("ｱｶ", "あか"),
        ("३", "3"),
        ("re\u200bd", "red"),
    ],
)
def test_fold_text_normalizes_equivalent_spellings(typed, equivalent):
    assert fold_text(typed) == fold_text(equivalent)


@pytest.mark.parametrize("word", ["नीला", "गुलाबी", "சிவப்பு", "น้ําเงิน", "ピンク", "빨강"])
def test_fold_text_keeps_significant_marks(word):
    assert fold_text(word) == word
