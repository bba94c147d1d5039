"""Text that a test looks for."""

import re

from repterm.errors import ReptermError

Text = str | re.Pattern[str]


def describe_text(text: Text) -> str:
    """Text or a pattern for a message, refusing what could not fail or could not match."""
    if isinstance(text, re.Pattern) and isinstance(text.pattern, str):
        return f"/{text.pattern}/"
    if not isinstance(text, str):
        raise TypeError(f"expected a str or a compiled pattern, not {type(text).__name__}")
    if not text:
        raise ReptermError("empty text is found everywhere, so this check could not fail")
    return repr(text)
