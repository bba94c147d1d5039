"""Fitting a screen to a new size."""

from __future__ import annotations

from collections.abc import Iterator

from repterm.screen.grid import Grid
from repterm.screen.row import Row


def resize(grid: Grid, cols: int, lines: int) -> None:
    """Resize both screens. The primary one is wrapped anew, and what no longer fits goes to the history."""
    hidden = grid.saved.get(False)
    y = grid.cursor.y
    if grid.alternate:
        grid.rows = [_cropped(row, cols) for row in grid.rows]
        grid.cursor.y -= len(_fit(grid.rows, y, y, lines))
        y = min(hidden.y, grid.lines - 1) if hidden else 0

    rows, new_y = _rewrap(grid.primary, y, cols) if cols != grid.columns else (grid.primary, y)
    last_used = max((index for index, row in enumerate(rows) if row.line()), default=0)
    gone = _fit(rows, new_y, last_used, lines)
    grid.history.extend(row.line() for row in gone)
    new_y -= len(gone)
    grid.primary = rows
    if hidden:
        grid.saved[False] = hidden._replace(y=max(0, hidden.y + new_y - y))
    if not grid.alternate:
        grid.rows, grid.cursor.y = rows, new_y

    grid.tabstops.update(range((grid.columns + 7) // 8 * 8, cols, 8))
    if cols < grid.columns:
        grid.cursor.x = min(grid.cursor.x, cols - 1)
    grid.columns, grid.lines = cols, lines
    grid.clear_margins()


def _fit(rows: list[Row], cursor: int, last_used: int, lines: int) -> list[Row]:
    """Give `rows` the right length, keeping the cursor's row. Return those taken off the top."""
    gone = rows[: min(cursor, max(0, max(cursor, last_used) + 1 - lines))]
    blanks = [Row.blank(len(rows[0].cells))] * lines
    rows[:] = (rows[len(gone) :] + blanks)[:lines]
    return gone


def _cropped(row: Row, cols: int) -> Row:
    cropped = row.piece(0, cols)
    cropped.wrap = row.wrap if cols == len(row.cells) else 0
    return cropped


def _rewrap(rows: list[Row], cursor: int, cols: int) -> tuple[list[Row], int]:
    result: list[Row] = []
    new_cursor = start = 0
    for end, row in enumerate(rows, start=1):
        if row.wrap and end < len(rows):
            continue
        if start <= cursor < end:
            # Line editors redraw the cursor's line themselves, counting on its old rows.
            new_cursor = len(result) + cursor - start
            result += (_cropped(part, cols) for part in rows[start:end])
        else:
            result += _wrap_line(rows[start:end], cols)
        start = end
    return result, new_cursor


def _wrap_line(parts: list[Row], cols: int) -> Iterator[Row]:
    line = Row([], [])
    for part in parts:
        end = max(part.wrap, part.used() if part.cells[-1] != " " or not part.wrap else 0)
        line.cells += part.cells[:end]
        line.styles += part.styles[:end]
    if cols == 1:
        for col in range(len(line.cells)):
            line.cut(col)
    start = 0
    while True:
        row = line.piece(start, cols)
        yield row
        if not row.wrap:
            return
        start += row.wrap
