"""Every `ErrorCode` has a complete error message."""

import pytest

from bot.cogs.error_messages import build_error_message
from bot.interactions import dispatch
from gentle_rain.errors import ErrorCode, UserError
from gentle_rain.sessions.kinds import StartRequest
from gentle_rain.sessions.models import SpotChoice

CODES_WITHOUT_SESSION = {
    *(
        ErrorCode.MAY_NOT_USE_APPS,
        ErrorCode.MAY_NOT_WRITE,
        ErrorCode.WRONG_CHANNEL,
        ErrorCode.NEEDS_MANAGER,
    ),
    *(
        ErrorCode.NOT_YOUR_GAME,
        ErrorCode.NO_GAME,
        ErrorCode.NO_FINISHED_GAME,
        ErrorCode.UNKNOWN_GAME,
    ),
    *(ErrorCode.UNKNOWN_PLAYER, ErrorCode.DAILY_IS_PRIVATE, ErrorCode.NOTHING_TO_ADD),
}
CODES_WITH_REQUEST = {
    *(
        ErrorCode.CHANNEL_BUSY,
        ErrorCode.CHANNEL_ABANDONED,
        ErrorCode.OWN_THREAD_OPEN,
        ErrorCode.PRIVATE_LAKE_OPEN,
    )
}
CODES_WITH_MOVE = {
    ErrorCode.NOT_YOUR_TURN,
    ErrorCode.CONFIRM_KEEP_PLAYING,
    ErrorCode.CONFIRM_MOVE,
    ErrorCode.CONFIRM_FORFEIT,
}
RAISED_WITH_REPLY = {
    ErrorCode.STOPPING,
    ErrorCode.UNKNOWN_VENUE,
    ErrorCode.TOO_OFTEN,
    ErrorCode.THREAD_CLOSED,
    ErrorCode.EMPTY_THREAD_ELSEWHERE,
    ErrorCode.WHICH_LAKE,
    ErrorCode.BAD_VALUE,
    ErrorCode.ALREADY_POSTED,
    ErrorCode.POST_HIDDEN,
    ErrorCode.FILE_REFUSED,
    ErrorCode.YESTERDAY,
    ErrorCode.ALREADY_AT_TABLE,
    ErrorCode.ALREADY_ANSWERED,
    ErrorCode.FIFTH_SEAT,
}


@pytest.mark.parametrize(
    "code",
    [code for code in ErrorCode if code not in RAISED_WITH_REPLY],
    ids=lambda code: code.name,
)
async def test_build_error_message_gives_full_sentence_for_every_code(driver, monkeypatch, code):
    contexts, create_context = [], dispatch.create_context

    def record_context(*arguments):
        contexts.append(create_context(*arguments))
        return contexts[-1]

    monkeypatch.setattr(dispatch, "create_context", record_context)
    await driver.start_game(driver.willow, driver.reed)
    error = UserError(
        code,
        None if code in CODES_WITHOUT_SESSION else await driver.get_session(),
        SpotChoice(1) if code in CODES_WITH_MOVE else None,
        StartRequest() if code in CODES_WITH_REQUEST else None,
    )
    spec = await build_error_message(contexts[-1], error)
    text = "\n".join(block for block in spec if isinstance(block, str))
    assert any(line.endswith((".", "?")) for line in text.splitlines())
    assert "{" not in text
