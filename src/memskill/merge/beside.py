"""Two notes in one file. Git takes one file from its driver, and would not commit another that was put beside it.

So the other note is a comment in the last line of the first, until a write gives it a file of its own.
"""

from __future__ import annotations

import json
from collections.abc import Mapping

from memskill import kinds
from memskill.formats.memory_file import BESIDE, read_lines
from memskill.merge import lines

_END = " -->"


def packed(path: str, files: Mapping[str, bytes]) -> bytes | None:
    """The file at `path`, with all the others in it."""
    notes = [files[name] for name in sorted(files, key=lambda name: (name != path, name))]
    if len(notes) < 2:
        return next(iter(notes), None)
    texts = (json.dumps("\n".join(lines.of(path, data)), ensure_ascii=False) for data in notes[1:])
    comments = [BESIDE + text.replace(">", "\\u003e") + _END for text in texts]
    return lines.encoded(path, [*lines.of(path, notes[0]), *comments], notes[0])


def unpacked(path: str, data: bytes) -> dict[str, bytes]:
    """The names follow from the ids, so that a file cannot say where anything is written."""
    if kinds.kind_of(path) != kinds.NOTE or BESIDE.encode() not in data.replace(b"\0", b""):
        return {path: data}
    own, found = [], {}
    for line in lines.of(path, data):
        note = _note(line)
        entry = read_lines(path, note)
        name = f"{path[:-3]}{'.' if entry.conflict_with else '-'}{entry.id}.md"
        if entry.id and name not in found:
            found[name] = lines.encoded(name, note, data)
        else:
            own.append(line)
    return {path: lines.encoded(path, own, data), **found}


def _note(line: str) -> list[str]:
    try:
        text = json.loads(line[len(BESIDE) : -len(_END)]) if line.startswith(BESIDE + '"') else ""
    except ValueError:
        return []
    return text.split("\n") if text else []
