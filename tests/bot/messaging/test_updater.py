"""Tests of `plan_update` and of merging pending update requests."""

from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest
from discord import Permissions

from bot.messaging.channel import PLAY_PERMISSIONS
from bot.messaging.plan import ClickedMessage, Update, UpdateRequest, plan_update
from gentle_rain.sessions.kinds import Pace, Seating
from gentle_rain.sessions.models import MessageState
from tests.service_harness import make_invoker

OLD, LIVE, DUPLICATE = 10, 20, 30
"""Message ids: an earlier game message, the recorded one, and a duplicate post."""
CURRENT_PLAYER, OTHER = make_invoker(0), make_invoker(1)
SYNC, REFRESH, CHANGE, SHOW = Update.SYNC, Update.REFRESH, Update.CHANGE, Update.SHOW
MOVED = {"posted": 4}
SLOW_MOVED = {**MOVED, "pace": Pace.SLOW}
REMINDED = {"pinged": True, "reminded": True}

CASES = {
    # The session is at revision 5. By default, another member is the invoker, and revision 5 was
    # posted a minute ago. A click is a message id and the revision in its button's custom id.
    "a touch": (SYNC, {}, "nothing"),
    "a touch on the live lake": (SYNC, {"click": (LIVE, 5)}, "nothing"),
    "a refused pick": (SYNC, {"click": (LIVE, 5), "menu": True}, "reword 20"),
    "a double tap": (SYNC, {"click": (LIVE, 4), "age": 1}, "nothing"),
    "an older edit landed late": (SYNC, {"click": (LIVE, 4)}, "edit 20"),
    "a backup was restored": (SYNC, {"click": (DUPLICATE, 9)}, "edit 30, delete 20"),
    "an old lake still stands": (SYNC, {"click": (OLD, 3)}, "delete 10"),
    "a move was never shown": (SYNC, SLOW_MOVED, "ping, delete 20"),
    "the same, touched by the holder": (SYNC, {**SLOW_MOVED, "by": CURRENT_PLAYER}, "edit 20"),
    "a post was never noted": (SYNC, {**MOVED, "click": (DUPLICATE, 5)}, "edit 30, delete 20"),
    "a new game": (SHOW, {"posted": None, "by": CURRENT_PLAYER}, "post"),
    "a move by the lone player": (CHANGE, {**MOVED, "by": CURRENT_PLAYER}, "edit 20"),
    "the turn is handed on": (CHANGE, MOVED, "edit 20"),
    "an old lake that is the newest message": (
        CHANGE,
        {**MOVED, "last": LIVE, "age": 900},
        "edit 20",
    ),
    "a click from before the lake was posted": (
        CHANGE,
        {**MOVED, "last": OLD, "age": 900},
        "edit 20",
    ),
    "a move after chat": (CHANGE, {**MOVED, "last": DUPLICATE, "age": 1}, "post, delete 20"),
    "a join after chat": (CHANGE, {"last": DUPLICATE}, "reword 20"),
    "a turn's ping": (Update.REMIND, {"pinged": True, "age": 120}, "ping, delete 20"),
    "the turn is handed on without the bot token": (
        CHANGE,
        {**MOVED, "bot": False},
        "ping, delete 20",
    ),
    "the turn is handed on in a slow game": (CHANGE, SLOW_MOVED, "ping, delete 20"),
    "the same, from a double": (
        CHANGE,
        {**SLOW_MOVED, "click": (DUPLICATE, 4)},
        "ping, delete 30 20",
    ),
    "the same, undone and made again": (CHANGE, {**SLOW_MOVED, "pinged": True}, "edit 20"),
    "a join": (CHANGE, {"pinged": True}, "reword 20"),
    "a join on a buried lake": (CHANGE, {"age": 120}, "reword 20"),
    "a move, just unburied": (CHANGE, {**MOVED, "by": CURRENT_PLAYER, "age": 119}, "edit 20"),
    "a move, buried": (CHANGE, {**MOVED, "by": CURRENT_PLAYER, "age": 120}, "post, delete 20"),
    "a change out of reach": (CHANGE, {"reach": False}, "post, delete 20"),
    "a turn where nothing can be posted": (CHANGE, {**MOVED, "post": False}, "edit 20"),
    "a refresh": (REFRESH, {"age": 900}, "reword 20"),
    "a replaced lake rests where it is": (
        REFRESH,
        {**MOVED, "by": CURRENT_PLAYER, "age": 900},
        "edit 20",
    ),
    "a refresh out of reach": (REFRESH, {"reach": False}, "nothing"),
    "show": (SHOW, {"pinged": True}, "post, delete 20"),
    "a reminder": (Update.REMIND, {**REMINDED, "pace": Pace.SLOW}, "ping, delete 20"),
    "a nudge": (Update.REMIND, {**REMINDED, "age": 300, "by": CURRENT_PLAYER}, "ping, delete 20"),
    "a nudge before its time": (
        Update.REMIND,
        {**REMINDED, "by": CURRENT_PLAYER},
        "reword 20",
    ),
    "a reminder for a turn since played": (Update.REMIND, {}, "reword 20"),
    "a private move, however old": (CHANGE, {**MOVED, "private": True, "age": 900}, "edit 20"),
    "a private lake out of reach": (CHANGE, {"private": True, "reach": False}, "post, delete 20"),
    "a pointer": (SYNC, {"edit_count": 1, "age": 900}, "reword 20"),
    "a pointer out of reach": (SYNC, {"edit_count": 1, "reach": False}, "nothing"),
    "a join on a lake in words": (CHANGE, {"picture": False}, "edit 20"),
    "a move after an unanswered edit": (
        CHANGE,
        {**MOVED, "by": CURRENT_PLAYER, "unanswered": [LIVE]},
        "post, delete 20",
    ),
    "a touch after an unanswered edit": (
        SYNC,
        {"edit_count": 1, "unanswered": [LIVE]},
        "reword 20",
    ),
}


def make_messenger(*, reach=True, post=True, bot=True, responder=None, tokens=None):
    return SimpleNamespace(
        can_edit=lambda _: reach,
        can_post=post,
        permissions=PLAY_PERMISSIONS if bot else Permissions.none(),
        responder=responder,
        tokens=tokens or {},
    )


def format_plan(plan):
    live = None if plan.repost else plan.edit
    deleted = " ".join(str(old) for old in plan.replaces if old != live)
    if live:
        sent = f"{'reword' if plan.keeps_picture else 'edit'} {live}"
    else:
        sent = plan.may_post and ("ping" if plan.pings else "post")
    return ", ".join(filter(None, [sent, deleted and f"delete {deleted}"])) or "nothing"


@pytest.fixture
async def make_session(harness):
    started = await harness.start_game(CURRENT_PLAYER, OTHER)

    def make_session(
        posted=5,
        age=60,
        pinged=False,
        private=False,
        picture=True,
        pace=Pace.NORMAL,
        reminded=False,
        edit_count=0,
    ):
        posted_at = harness.now - timedelta(seconds=age)
        session = started.with_config(
            seating=Seating.PRIVATE if private else Seating.TURNS, pace=pace
        )
        session = session.with_turn_order(
            pinged=started.turn_order.current_player_id if pinged else None,
            reminded=reminded,
            resumed_at=posted_at,
        )
        return replace(
            session,
            revision=5,
            message=posted and MessageState(LIVE, posted, posted_at, posted_at, picture, 0),
            edit_count=edit_count,
        )

    return make_session


@pytest.mark.parametrize(("update", "conditions", "expected"), CASES.values(), ids=CASES)
async def test_plan_update_matches_expected_plan(
    harness, make_session, update, conditions, expected
):
    def build_plan(
        by=OTHER,
        click=None,
        menu=False,
        reach=True,
        post=True,
        bot=True,
        last=None,
        unanswered=(),
        **session_fields,
    ):
        clicked = click and ClickedMessage(*click, harness.now, menu)
        request = UpdateRequest(
            update,
            make_messenger(reach=reach, post=post, bot=bot),
            by.user_id,
            clicked=clicked,
            last_message_id=last,
        )
        return format_plan(
            plan_update(make_session(**session_fields), request, harness.now, unanswered)
        )

    assert build_plan(**conditions) == expected


async def test_merge_request_keeps_ping_and_thread_mention(harness, make_session):
    pending = UpdateRequest(CHANGE, make_messenger(), OTHER.user_id, revision=5)
    pending.merge_request(
        UpdateRequest(SHOW, make_messenger(), 77, new_thread_member_ids=(77,), revision=5)
    )
    pending.merge_request(
        UpdateRequest(REFRESH, make_messenger(), CURRENT_PLAYER.user_id, revision=5)
    )
    plan = plan_update(make_session(**SLOW_MOVED), pending, harness.now, ())
    assert (format_plan(plan), plan.mentioned) == ("ping, delete 20", (CURRENT_PLAYER.user_id, 77))


async def test_merge_request_drops_ping_after_current_player_moves(harness, make_session):
    pending = UpdateRequest(CHANGE, make_messenger(), OTHER.user_id, revision=4)
    pending.merge_request(
        UpdateRequest(CHANGE, make_messenger(), CURRENT_PLAYER.user_id, revision=5)
    )
    assert (
        format_plan(plan_update(make_session(posted=3, pace=Pace.SLOW), pending, harness.now, ()))
        == "edit 20"
    )


def test_merge_request_keeps_newest_interaction_and_all_tokens():
    pending = UpdateRequest(SYNC, make_messenger(responder="first", tokens={OLD: "a"}))
    pending.merge_request(
        UpdateRequest(SYNC, make_messenger(responder="second", tokens={LIVE: "b"}))
    )
    pending.merge_request(UpdateRequest(REFRESH, make_messenger()))
    assert (pending.channel.responder, pending.channel.tokens) == ("second", {OLD: "a", LIVE: "b"})
