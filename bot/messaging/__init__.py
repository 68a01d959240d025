"""Sends a `MessageSpec` to Discord, and keeps each game's message up to date."""
