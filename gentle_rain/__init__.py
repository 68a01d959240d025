"""Gentle Rain: a Discord bot for the cooperative tile game. Every module is internal."""
