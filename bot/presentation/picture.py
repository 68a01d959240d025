"""The image attachment of a session's lake, with its alt text and fallback text."""

from functools import partial

from bot.locales.localizer import Localizer
from bot.messaging.message_spec import ImageAttachment
from bot.presentation.describe import (
    MAX_ALT_TEXT_LENGTH,
    MAX_DESCRIPTION_LENGTH,
    build_fallback_text,
    describe_lake,
    describe_position,
)
from gentle_rain.game.lake import Cell
from gentle_rain.game.rules import Move
from gentle_rain.pond.models import Animal
from gentle_rain.sessions.models import GameSession, SessionStatus
from gentle_rain.settings_service import SettingsService
from render.light import Light
from render.picture import draw_lake


async def fetch_ending_light(settings_service: SettingsService, session: GameSession) -> Light:
    """Return the time of day (dawn, day, dusk or night) of the last move in `session`.

    It selects the palette of the game's final image. The time zone is the one set for the game's
    guild or DM.
    """
    settings = await settings_service.get_settings(session.channel_ref.scope_id)
    return Light.from_hour(session.moved_at.astimezone(settings.zone).hour)


def build_lake_image(
    t: Localizer,
    session: GameSession,
    mark: Move | None = None,
    gap: Cell | None = None,
    *,
    light: Light | None = None,
    animals: tuple[Animal, ...] = (),
    max_length: int = MAX_DESCRIPTION_LENGTH,
) -> ImageAttachment:
    """Return an attachment with the image of the board of `session`, which is drawn when sent.

    `mark` is a move to draw as if played, and `gap` is an empty cell to outline. `light` (the
    time-of-day palette) and `animals` apply only to a game that is over. `max_length` limits the
    fallback text, which is sent if the image can't be uploaded.
    """
    game, resting = session.game, session.status is SessionStatus.ENDED
    recent, show_score = len(session.recent_turns), session.config.mode.keeps_score
    draw = partial(
        draw_lake,
        game,
        mark=mark,
        gap=gap,
        recent=recent,
        show_score=show_score,
        resting=resting,
        animals=animals,
    )
    if light is not None:
        draw = partial(draw, light=light, seed=session.id)
    placements = *game.lake.tiles, *game.lake.blossoms.items()  # the moves, in a form quick to hash
    cache_key = game.order, placements, *draw.keywords.values()
    if resting:
        get_description = partial(describe_lake, t, game)
        return ImageAttachment(draw, get_description(), get_description, cache_key=cache_key)
    alt_text = describe_position(t, game, MAX_ALT_TEXT_LENGTH)
    return ImageAttachment(
        draw, alt_text, partial(build_fallback_text, t, game, max_length), cache_key=cache_key
    )
