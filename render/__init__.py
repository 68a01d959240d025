"""Renders game positions, charts and animations to image bytes with Pillow."""
