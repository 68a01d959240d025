"""The four times of day in which a scene can be painted, and the palette of each."""

from dataclasses import dataclass
from enum import Enum

from render.art.primitives import Ramp


@dataclass(frozen=True, slots=True)
class Palette:
    water: Ramp
    """Open water, from its depths to the brightest reflection of the sky."""
    shallows: Ramp
    """The water of the placed tiles."""
    pad: Ramp
    glow: str
    """The colour of the sun or moon, and of highlights on the water."""


class Light(Enum):
    DAWN = "dawn"
    DAY = "day"
    DUSK = "dusk"
    NIGHT = "night"

    @classmethod
    def from_hour(cls, hour: int) -> Light:
        """Return the time of day (dawn, day, dusk or night) for the local `hour`, from 0 to 23."""
        if 5 <= hour < 9:
            return cls.DAWN
        if 9 <= hour < 17:
            return cls.DAY
        return cls.DUSK if 17 <= hour < 21 else cls.NIGHT

    @property
    def palette(self) -> Palette:
        return _PALETTES[self]


RAIN_PALETTE = Palette(
    ("#081f42", "#0a3560", "#0c5276", "#167488", "#4aa6a4"),
    ("#22808e", "#34a0a2", "#54bcb2", "#88d8c4", "#dcf8e8"),
    ("#0c3a3c", "#14563f", "#267647", "#4c9a54", "#a8d484"),
    "#cfe6e4",
)
"""The palette of every turn, whatever the hour."""

_PALETTES = {
    Light.DAWN: Palette(
        ("#34506e", "#587492", "#9496b0", "#dcb2b4", "#fbe0c4"),
        ("#4a858e", "#68a2a4", "#8fbdb6", "#bcd6c6", "#f6ead6"),
        ("#2c5254", "#3c6a60", "#57866e", "#82a682", "#c8d0a4"),
        "#fff0d8",
    ),
    Light.DAY: Palette(
        ("#17506a", "#226c84", "#3a8c9c", "#74b6b8", "#d8ecd8"),
        ("#489c9c", "#62b4aa", "#86cab8", "#b0dec6", "#eef8e0"),
        ("#215442", "#33704c", "#52905a", "#80b06c", "#c8dc98"),
        "#fffbe0",
    ),
    Light.DUSK: Palette(
        ("#22264a", "#433c68", "#845478", "#d4806c", "#fbc888"),
        ("#3c6478", "#54808a", "#789c98", "#b0b4a0", "#f8dcb0"),
        ("#1e343c", "#2c4a46", "#486452", "#78845c", "#d0b47c"),
        "#ffdca0",
    ),
    Light.NIGHT: Palette(
        ("#080f24", "#0f1c3a", "#1a3054", "#324f78", "#7c98b8"),
        ("#1e4a62", "#2b6276", "#407c8a", "#669ca4", "#c0dce0"),
        ("#0e2630", "#16383e", "#234e4e", "#3c6c64", "#7ca498"),
        "#eef2e4",
    ),
}
