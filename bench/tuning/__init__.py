"""Trains the guide's weights by self-play."""
