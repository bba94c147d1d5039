"""How many columns text takes."""

from functools import lru_cache

_FLAG_LETTERS = range(0x1F1E6, 0x1F200)


@lru_cache(maxsize=16384)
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


def split_cells(text: str) -> list[str]:
    """One string a column: marks join their base, and a wide character is followed by `""`."""
    cells: list[str] = []
    for character in text:
        width = char_width(character)
        if width == 2:
            cells += (character, "")
        elif width or not cells:
            cells.append(character)
        else:
            cells[-1 if cells[-1] else -2] += character
    return cells
