"""The private record of memory in use: what was recalled and matched, what agents wrote, and how hooks fared.

It is kept outside the vault, so that a recall leaves a checkout clean. Where it cannot be written, work goes on.
"""

from __future__ import annotations

import json
import os
import time

from memskill import clock, ids
from memskill.entry import Value
from memskill.errors import ReadOnlyError
from memskill.results import Change, Reasons
from memskill.storage import files, user_folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from memskill.storage.places import Place

_READS = "reads.jsonl"
_MOST_READS_BYTES = 1_000_000

# A row is the time, a mark if it is urgent, a space and the line.
_RECEIPTS = "receipts.txt"
_URGENT = "!"
# An older line says when it is from, as it turns up in a conversation that had nothing to do with it.
_FRESH_SECONDS = 900
_WAIT_SECONDS = 1.0
_COUNT_BYTES = 50

_MATCHES, _SAID_AGAIN = "matches", "said-again"
_MOST_CONVERSATIONS = 30

_LAST_SAVE = "saved"
_HOOK_RUNS = "fired"


class Read(Value):
    """One line of the log of recalls. Its change has no id, as there is nothing to undo."""

    change: Change
    tokens: int
    conversation: str  # a checksum of its session, if that is known
    why: dict[str, str]  # by the entry's id


def note_read(
    place: Place, message: str, entries: list[str], by: str, tokens: int = 0, session: str = "", why: Reasons = ()
) -> None:
    """Add a line to the log of recalls. When that is full, one older file is kept."""
    path = place.state(_READS)
    row = {"time": clock.now(), "message": message, "entries": entries, "by": by, "tokens": tokens}
    line = json.dumps(row | {"conversation": session and ids.checksum(session), "why": why}) + "\n"
    try:
        files.private_folder(place.state())
        with open(path, "ab") as file:
            file.write(line.encode())
            full = file.tell() > _MOST_READS_BYTES
        if full:
            os.replace(path, f"{path}.old")
    except OSError:
        return


def reads(place: Place, holding: bytes = b"") -> list[Read]:
    """Oldest first."""
    found = []
    for name in (f"{_READS}.old", _READS):
        for line in (files.read(place.state(name)) or b"").splitlines():
            if holding not in line:
                continue
            try:
                row = json.loads(line)
                fields = {"time": str(row["time"]), "message": row["message"], "by": row["by"]}
                read = Change(id="", op="read", entries=tuple(row["entries"]), **fields)
                tokens, conversation = int(row.get("tokens", 0)), str(row.get("conversation", ""))
                found.append(Read(change=read, tokens=tokens, conversation=conversation, why=dict(row.get("why", ()))))
            except (ValueError, TypeError, KeyError):
                continue
    return found


def latest_reads(place: Place, entry_id: str = "") -> list[Change]:
    """The recalls of one entry or of any, newest first, in the shape of the log's other lines."""
    found = (read.change for read in reversed(reads(place, json.dumps(entry_id).encode() if entry_id else b"")))
    return [read for read in found if (entry_id in read.entries if entry_id else read.entries)]


def costs(place: Place) -> list[int]:
    """The tokens that each of the latest conversations was given."""
    totals: dict[str, int] = {}
    for read in reads(place):
        if read.conversation:
            totals[read.conversation] = totals.pop(read.conversation, 0) + read.tokens
    return list(totals.values())[-_MOST_CONVERSATIONS:]


def note_matches(place: Place, session: str, entry_ids: Iterable[str]) -> None:
    """Note the entries that a conversation's prompts or actions called for, whether or not they were in view."""
    path = place.state(_MATCHES, ids.checksum(session))
    try:
        known = (files.read(path) or b"").decode(errors="replace").split()
        if new := [entry_id for entry_id in entry_ids if entry_id not in known]:
            files.private_folder(os.path.dirname(path))
            with open(path, "a", encoding="utf-8") as file:
                file.write("".join(f"{entry_id}\n" for entry_id in new))
            for _, old in [] if known else _match_files(place)[_MOST_CONVERSATIONS:]:
                files.remove(old)
    except OSError:
        return


def _match_files(place: Place) -> list[tuple[float, str]]:
    with os.scandir(place.state(_MATCHES)) as found:
        return sorted(((each.stat().st_mtime, each.path) for each in found), reverse=True)


def matches(place: Place) -> list[tuple[str, set[str]]]:
    """The latest conversations, newest first: when something last matched in each, and all that did."""
    try:
        found = [(ended, files.read(path) or b"") for ended, path in _match_files(place)]
    except OSError:
        return []
    return [(clock.sortable(clock.at(ended)), set(data.decode(errors="replace").split())) for ended, data in found]


def note_said_again(place: Place, entry_id: str, *, holds: bool = True) -> None:
    """The user had to repeat this entry, so for them it counts as `always`, until they say otherwise."""
    if not ids.is_id(entry_id):
        return
    try:
        if holds:
            files.write_state(place.state(_SAID_AGAIN, entry_id), {}, sync=False)
        else:
            files.remove(place.state(_SAID_AGAIN, entry_id))
    except (ReadOnlyError, OSError):
        return


def said_again(place: Place) -> list[str]:
    folder = place.state(_SAID_AGAIN)
    return os.listdir(folder) if os.path.isdir(folder) else []


def note_receipt(place: Place, line: str, *, urgent: bool = False) -> None:
    """Leave a line for a hook to show the user. A removal or a rewrite is `urgent`, and is shown first."""
    row = f"{int(time.time())}{_URGENT if urgent else ''} {' '.join(line.split())}\n"
    path = place.state(_RECEIPTS)
    try:
        with files.Lock(f"{path}.lock", _WAIT_SECONDS), open(path, "ab") as file:
            file.write(row.encode("utf-8", "replace"))
    except OSError:
        return


def take_receipts(place: Place, room: int) -> list[str]:
    """The whole lines that fit in `room` bytes, at least one, and a count of the rest. None is cut or expires."""
    path = place.state(_RECEIPTS)
    if not os.path.exists(path):
        return []
    try:
        with files.Lock(f"{path}.lock", _WAIT_SECONDS):
            rows = [row for row in (files.read(path) or b"").decode(errors="replace").splitlines() if row.strip()]
            rows.sort(key=lambda row: not row.partition(" ")[0].endswith(_URGENT))
            lines = _fitting(rows, room - _COUNT_BYTES)
            if left := rows[len(lines) :]:
                files.write(path, "".join(f"{row}\n" for row in left).encode(), sync=False)
                return [*lines, f"memskill: {len(left):,} more to tell, shown next."]
            files.remove(path)
    except OSError:
        return []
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


def note_save(place: Place) -> None:
    try:
        with open(place.state(_LAST_SAVE), "w", encoding="ascii") as file:
            file.write(str(time.time()))
    except OSError:
        return


def last_save(place: Place) -> float:
    """When an agent last saved or proposed something."""
    try:
        return float(files.read(place.state(_LAST_SAVE)) or 0)
    except (OSError, ValueError):
        return 0.0


def note_hook(place: Place, client: str) -> None:
    """Note that a client's hook ran. One that is wired but not approved fails in no other way."""
    try:
        files.private_folder(place.state(_HOOK_RUNS))
        with open(place.state(_HOOK_RUNS, client), "wb"):
            pass
    except OSError:
        return


def seconds_since_hook(place: Place, client: str) -> float | None:
    """None if it never ran."""
    try:
        return max(0.0, time.time() - os.stat(place.state(_HOOK_RUNS, client)).st_mtime)
    except OSError:
        return None


def _fault_path() -> str:
    return os.path.join(user_folders.data(), "hook-error.json")


def note_fault(message: str) -> None:
    """Keep an error that a hook swallowed. A hook must not fail, but memory must not be off for weeks unnoticed."""
    fault = {"time": clock.now(), "message": " ".join(message.split())[:500]}
    try:
        files.write_state(_fault_path(), fault, sync=False)
    except ReadOnlyError:
        return


def latest_fault() -> str | None:
    fault = files.read_state(_fault_path())
    return f"{fault.get('message')} ({fault.get('time')})" if fault else None


def take_fault() -> str | None:
    """The latest fault, once."""
    fault = latest_fault()
    if fault:
        files.remove(_fault_path())
    return fault
