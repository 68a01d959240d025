"""The game's rules, its record format and the guide, using only the standard library."""
