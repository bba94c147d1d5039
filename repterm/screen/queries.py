"""Noticing, without emulation, that a program may be waiting for the terminal's answer."""

import re

# It errs towards yes: a control character inside a sequence is enough.
_QUERY = re.compile(rb"\x1b(?:\[[ -?]*+[cnpqt\0-\x1f\x7f]|\](?:4|1[012]);|P[$+]q|[\0-\x1a\x1c-\x1f\x7f])")
_UNFINISHED = re.compile(rb"\x1b(?:\[[\0-?\x7f]*|\][^\x07]*|[P\0-\x1f\x7f].*)?", re.DOTALL)
_KEPT = 16  # the start of a sequence says whether it can be a query


class QueryDetector:
    """Watches one program's output, chunk by chunk."""

    def __init__(self) -> None:
        self._unfinished = b""

    def sees(self, chunk: bytes | bytearray) -> bool:
        """Whether this chunk may have completed a query. It never misses one."""
        data = self._unfinished + chunk if self._unfinished else chunk
        last = data.rfind(b"\x1b")
        if last < 0:
            return False
        self._unfinished = bytes(data[last : last + _KEPT]) if _UNFINISHED.fullmatch(data, last) else b""
        return _QUERY.search(data) is not None
