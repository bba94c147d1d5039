"""Framing for the messages between repterm and a session leader."""

from __future__ import annotations

import marshal

TYPE_CHECKING = False  # importing `typing` would slow the leader's start
if TYPE_CHECKING:
    from typing import Any


def pack(*message: Any) -> bytes:
    """One message as bytes."""
    body = marshal.dumps(message)
    return len(body).to_bytes(4) + body


def unpack(received: bytearray) -> list[tuple[Any, ...]]:
    """Take the whole messages out of what has been received."""
    messages = []
    while len(received) >= (end := 4 + int.from_bytes(received[:4])):
        messages.append(marshal.loads(received[4:end]))
        del received[:end]
    return messages
