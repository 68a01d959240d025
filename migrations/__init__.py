"""Numbered SQL scripts. A database's version is how many of them it has had."""
