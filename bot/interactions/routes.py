"""Every custom id that the bot handles: its verb, and the types of its arguments.

A message builder calls `PLAY.build_custom_id(...)`, and a Cog's method handles the id with
`@button(routes.PLAY)`. A public message keeps its buttons indefinitely, so the verb and the
arguments of a released route must not change. An id that matches no route goes to `UNKNOWN`.
"""

from bot.interactions.custom_ids import Route
from gentle_rain.leaderboard.pages import PageRef
from gentle_rain.sessions.kinds import GameOptions, StartRequest
from gentle_rain.sessions.models import Choice, Confirmed, SessionRef

# cogs/game/ending.py
ENDING_MORE = Route[[int]]("ending-more")
ADD_RESULT = Route[[int, bool]]("add-result")

# cogs/game/hints.py
HINT = Route[[SessionRef | None]]("hint")
TAKE_HINT = Route[[SessionRef]]("take-hint")

# cogs/game/message.py
MORE = Route[[SessionRef]]("more")

# cogs/game/move_preview.py
CLOSER = Route[[SessionRef]]("closer")
TRY = Route[[SessionRef, Choice | None, bool]]("try")
LEAVE_PAGE = Route[[SessionRef, bool]]("leave-page")
TILES = Route[[SessionRef | None]]("tiles")

# cogs/game/moves.py
PLAY = Route[[SessionRef, Choice]]("play")
PLACE = Route[[SessionRef | None, Choice | None, Confirmed, bool]]("place")
POINT = Route[[SessionRef, Choice]]("point")
UNDO = Route[[SessionRef | None]]("undo")
DESCRIBE = Route[[SessionRef | None, int]]("describe")

# cogs/game/seats.py
JOIN = Route[[SessionRef | None]]("join")
JOIN_UNRANKED = Route[[SessionRef]]("join-unranked")
JOIN_THREAD = Route[[]]("join-thread")
LEAVE = Route[[SessionRef | None]]("leave")
PASS = Route[[SessionRef | None]]("pass")
END = Route[[SessionRef | None, bool]]("end")

# cogs/game/show.py
SHOW = Route[[int]]("show")
UNKNOWN = Route[[]]("unknown")

# cogs/game/start.py
START = Route[[GameOptions]]("start")
BEGIN = Route[[StartRequest, bool]]("begin")
AGAIN = Route[[int]]("again")
GATHER = Route[[]]("gather")

# cogs/challenge.py
CHALLENGE = Route[[int]]("challenge")
POST_CHALLENGE = Route[[int, bool]]("post-challenge")
RESULTS = Route[[int]]("results")
CARD_AGAIN = Route[[int]]("card-again")
ALONE = Route[[int]]("alone")
TOGETHER = Route[[int]]("together")
SIT = Route[[int, bool | None]]("sit")

# cogs/daily.py
DAILY = Route[[]]("daily")
TODAY = Route[[]]("today")
ADD_DAILY = Route[[int]]("add-daily")

# cogs/error_messages.py
CANCEL = Route[[]]("cancel")

# cogs/help/pages.py
HELP = Route[[int]]("help")

# cogs/leaderboard/pages.py
BOARD = Route[[PageRef]]("board")
POST_BOARD = Route[[PageRef]]("post-board")
ROW = Route[[int, PageRef]]("row")
STRIKE = Route[[int, bool, PageRef]]("strike")

# cogs/leaderboard/stats.py
STATS = Route[[int]]("stats")
STRIKE_ALL = Route[[int, bool]]("strike-all")

# cogs/pond.py
POND = Route[[]]("pond")
POST_POND = Route[[]]("post-pond")
WILDLIFE = Route[[]]("wildlife")

# cogs/privacy.py
PRIVACY = Route[[]]("privacy")
EXPORT = Route[[]]("export")
ASK_FORGET = Route[[]]("ask-forget")
FORGET = Route[[]]("forget")

# cogs/review/pages.py
REVIEW = Route[[int | None]]("review")
REVIEW_PAGE = Route[[int, int]]("review-page")
WATCH_GUIDE = Route[[int]]("watch-guide")

# cogs/review/timelapse.py
REPLAY = Route[[int | None]]("replay")
POST_REPLAY = Route[[int]]("post-replay")
REPOST_REPLAY = Route[[int]]("repost-replay")

# cogs/settings/pages.py
SETTINGS = Route[[]]("settings")
SET = Route[[str, str]]("set")
RESET = Route[[str]]("reset")
EVERY_MORNING = Route[[]]("every-morning")
MORNINGS = Route[[]]("mornings")
POST_MORNING = Route[[]]("post-morning")
SETTING = Route[[str]]("setting")
ZONES = Route[[str]]("zones")

# cogs/settings/preferences.py
PREFERENCES = Route[[bool | None, bool | None, str | None]]("preferences")

# cogs/share.py
SHARE = Route[[int]]("share")
POST_RESULT = Route[[int, bool]]("post-result")
