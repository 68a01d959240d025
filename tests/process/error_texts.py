"""The error messages that the bot shows to members."""

SEND_FAILED_TEXT = "The game is saved, but Discord didn't take the lake."
STORAGE_ERROR_TEXT = (
    "Nothing changed, because the bot can't reach its storage. "
    "Try again soon, and tell the host if it lasts.\n"
    "-# The bot's host is m1 on Discord."
)
TIMEOUT_TEXT = "That was too much for the bot just now. Please try again."
STALE_BUTTON_TEXT = "That button was old, so nothing changed."
SLOW_UPLOAD_TEXT = "The connection is slow. The game is saved, and the lake is on its way."
OVERLOADED_TEXT = "The bot is very busy, and nothing changed. Try again in a minute."
INTERNAL_ERROR_TEXT = "Something went wrong on our side. The game is safe."
