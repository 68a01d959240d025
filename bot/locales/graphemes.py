"""Shortens text without splitting a grapheme cluster, such as a flag or an accented letter.

Lengths are in code points, because one cluster can be as long as a whole name.
"""

from itertools import accumulate
from unicodedata import iter_graphemes


def get_prefix(text: str, max_length: int) -> str:
    """Return the longest prefix of `text`, up to `max_length` code points, of whole graphemes."""
    return text[: max(end for end in _list_boundaries(text) if end <= max_length)]


def get_suffix(text: str, max_length: int) -> str:
    """Return the longest suffix of `text`, up to `max_length` code points, of whole graphemes."""
    return text[min(start for start in _list_boundaries(text) if len(text) - start <= max_length) :]


def _list_boundaries(text: str) -> list[int]:
    """Return the index of each cluster boundary in `text`, including both ends."""
    return list(accumulate((len(str(cluster)) for cluster in iter_graphemes(text)), initial=0))
