"""The lines about an agent's writes that wait for a hook to show them to the user. None is cut, and none expires."""

from __future__ import annotations

import os
import time

from memskill.storage import files, quick_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.storage.places import Place

# A row is the time, a mark if it is urgent, a space and the line.
_FILE = "receipts.txt"
_URGENT = "!"
# An older line says when it is from, as it turns up in a conversation that had nothing to do with it.
_FRESH_SECONDS = 900
_WAIT_SECONDS = 1.0
_COUNT_BYTES = 50


def note(place: Place, line: str, *, urgent: bool = False) -> None:
    """A removal or a rewrite is `urgent`, and is shown before all else that waits."""
    row = f"{int(time.time())}{_URGENT if urgent else ''} {' '.join(line.split())}\n"
    lock = quick_lock.take(place.state(_FILE), time.monotonic() + _WAIT_SECONDS)
    try:
        with open(place.state(_FILE), "ab") as file:
            file.write(row.encode("utf-8", "replace"))
    except OSError:
        return
    finally:
        quick_lock.release(lock)


def take(place: Place, room: int) -> list[str]:
    """The whole lines that fit in `room` bytes, at least one, and a count of those that stay for the next call."""
    path = place.state(_FILE)
    if not os.path.exists(path):
        return []
    lock = quick_lock.take(path, time.monotonic() + _WAIT_SECONDS)
    try:
        rows = [row for row in (files.read(path) or b"").decode(errors="replace").splitlines() if row.strip()]
        rows.sort(key=lambda row: not row.partition(" ")[0].endswith(_URGENT))
        lines = _fitting(rows, room - _COUNT_BYTES)
        if left := rows[len(lines) :]:
            files.write(path, "".join(f"{row}\n" for row in left).encode(), sync=False)
            return [*lines, f"memskill: {len(left):,} more to tell, shown next."]
        files.remove(path)
    except OSError:
        return []
    finally:
        quick_lock.release(lock)
    return lines


def _fitting(rows: list[str], room: int) -> list[str]:
    lines: list[str] = []
    for row in rows:
        head, _, line = row.partition(" ")
        stamp = head.removesuffix(_URGENT)
        if stamp.isdecimal() and time.time() - int(stamp) > _FRESH_SECONDS:
            line += time.strftime(" (on %Y-%m-%d at %H:%M)", time.localtime(int(stamp)))
        room -= len(line.encode()) + 1
        if lines and room < 0:
            break
        lines.append(line)
    return lines
