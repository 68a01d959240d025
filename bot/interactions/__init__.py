"""Interaction handling: routing, dispatch, the handlers' context, and error replies."""
