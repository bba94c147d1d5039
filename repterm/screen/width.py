"""How many columns text takes."""

from functools import lru_cache

_FLAG_LETTERS = range(0x1F1E6, 0x1F200)
_REMEMBERED = 32768


@lru_cache(maxsize=_REMEMBERED)
def char_width(character: str) -> int:
    """The columns of one character: 0, 1 or 2."""
    if character.isascii():
        return int(character.isprintable())
    from unicodedata import category

    from wcwidth import wcwidth

    # wcwidth charges these to their neighbour; terminals and the C library give each a cell.
    if ord(character) in _FLAG_LETTERS or category(character) == "Mc":
        return 1
    return max(0, wcwidth(character))


def text_width(text: str) -> int:
    """The columns that text takes on the screen."""
    return len(text) if text.isascii() and text.isprintable() else sum(map(char_width, text))


class ByWidth(dict[int, str]):
    """A table for `str.translate` that formats each character by its width: 0, 1 or 2."""

    def __init__(self, *templates: str) -> None:
        self._templates = templates

    def __missing__(self, code: int) -> str:
        if len(self) > _REMEMBERED:
            self.clear()
        result = self[code] = self._templates[char_width(chr(code))].format(chr(code))
        return result
