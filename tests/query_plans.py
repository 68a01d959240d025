"""Finds the statements whose cost would grow with the games of other guilds."""

import re
import sqlite3
from contextlib import closing
from contextvars import ContextVar

from aiosqlite import Connection

from bot.interactions import dispatch

SELECTIVE_COLUMNS = {
    *("rowid", "game_id", "origin", "follows", "name", "day"),
    *("community_id", "channel_id", "parent_id", "message_id", "invitation_id"),
    *("user_id", "player_id", "starter"),
}
"""Columns that limit a search to one game, guild or member. All guilds share a `round_id`."""
SMALL_TABLES = {"metadata"}
"""Tables whose row count doesn't grow with the number of guilds."""


def record_interaction_statements(monkeypatch):
    """Return a dictionary that collects the SQL and parameters that interactions execute."""
    statements, in_interaction = {}, ContextVar("in_interaction", default=False)
    respond_and_run, execute_fetchall = dispatch._respond_and_run, Connection.execute_fetchall

    async def dispatch_with_recording(*arguments):
        in_interaction.set(True)
        return await respond_and_run(*arguments)

    def execute_with_recording(db, sql, values=()):
        if in_interaction.get():
            statements[sql] = values
        return execute_fetchall(db, sql, values)

    monkeypatch.setattr(dispatch, "_respond_and_run", dispatch_with_recording)
    monkeypatch.setattr(Connection, "execute_fetchall", execute_with_recording)
    return statements


def find_unbounded_scans(path, statements):
    """Return the `statements` that read other guilds' rows, each with the offending plan steps."""
    with closing(sqlite3.connect(path)) as db:
        steps_by_statement = {
            sql: _find_unbounded_steps(db, sql, values) for sql, values in statements.items()
        }
    return {" ".join(sql.split()): steps for sql, steps in steps_by_statement.items() if steps}


def _find_unbounded_steps(db, sql, values):
    # An insertion's plan lists searches of its child tables that never run.
    db.execute(f"PRAGMA foreign_keys = {'INSERT' not in sql}")
    plan = [step for *_, step in db.execute(f"EXPLAIN QUERY PLAN {sql}", values)]
    temporary = {s.split()[1] for s in plan if s.startswith(("MATERIALIZE ", "CO-ROUTINE "))}
    temporary |= {alias for name, alias in re.findall(r"(\w+) AS (\w+)", sql) if name in temporary}
    return [
        step
        for step in plan
        if re.match(r"(SCAN|SEARCH) (?!.*CONSTANT ROW|\(subquery|.* VIRTUAL TABLE)", step)
        and step.split()[1] not in temporary | SMALL_TABLES
        and (
            re.search(r"AUTOMATIC|ANY\(", step) or not SELECTIVE_COLUMNS & _parse_search_keys(step)
        )
    ]


def _parse_search_keys(step):
    """Return the columns that the plan `step` searches by.

    A range of days counts, because each day has one shared shuffle for all guilds.
    """
    return set(re.findall(r"\w+(?==\?)|\bday(?=[<>])", step))
