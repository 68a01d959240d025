"""Localization: the gettext catalogues, and the formatting of names, lists and times."""
