"""`Vault.add_turns`: the turns that a program adds to the private conversation log, under ids of its own."""

from __future__ import annotations

import os
from collections.abc import Iterable
from datetime import datetime

from memskill import clock, ids, kinds
from memskill.entry import Entry, Turn
from memskill.errors import UsageError
from memskill.formats import turns as turn_format
from memskill.formats.memory_file import MemoryFile
from memskill.search import categories, filters
from memskill.storage import files
from memskill.storage.places import Place
from memskill.storage.transaction import locked
from memskill.text import secrets
from memskill.write import screen


def _required(value: str | int, what: str) -> str:
    text = screen.line(str(value) if isinstance(value, int) else value, what)
    if not text:
        raise UsageError(f"{what} is empty. Give one.")
    screen.refuse_secrets(text, what.lower())
    return text


def _entry(turn: Turn, conversation: str, namespace: str) -> Entry:
    if not isinstance(turn, Turn):
        raise UsageError(f"A turn must be a memskill.Turn, not {type(turn).__name__}.")
    turn_id = _required(turn.id, "A turn's id")
    created = filters.moment(clock.now() if turn.at is None else turn.at, "A turn's time")
    # The day on which it was said, where it was said, is the one that a question will name.
    day = clock.today()
    if turn.at is not None:
        day = turn.at.date().isoformat() if isinstance(turn.at, datetime) else str(turn.at)
    return Entry(
        id=ids.derived_id(namespace, conversation, turn_id),
        conversation=conversation,
        turn_id=turn_id,
        speaker=_required(turn.speaker, "A turn's speaker"),
        text=secrets.mask(screen.text(turn.text, "A turn's text")),
        context=secrets.mask(screen.text(turn.context, "A turn's context").strip()),
        date=(clock.parse(day[:10]) or created)[:10],
        created=created,
        namespace=namespace,
    )


def add(place: Place, conversation: str, turns: Iterable[Turn], namespace: str) -> int:
    """Return how many turns were new or differed. One whose id is there already takes that turn's place."""
    name = _required(conversation, "The conversation's name")
    given = [(turn, _entry(turn, name, namespace)) for turn in turns]
    path = f"{categories.slug(name, 'conversation')}-{ids.checksum(f'{namespace} {name}')}{kinds.TURNS_SUFFIX}"
    full = os.path.join(place.conversations.root, path)
    with locked(place):
        try:
            file = MemoryFile(path, files.read(full) or f"# {name}\n".encode())
            changed = _put(file, given)
            if changed:
                files.private_folder(os.path.dirname(full))
                files.write(full, file.document.encode())
        except OSError as error:
            raise files.unwritable_state(error) from error
    return changed


def _put(file: MemoryFile, given: list[tuple[Turn, Entry]]) -> int:
    known = {block.id: block for block in file.blocks}
    added: list[str] = []
    replaced = []
    latest = {entry.id: (turn, entry) for turn, entry in given}
    for turn, entry in latest.values():
        block = known.get(entry.id)
        if block is None:
            added += ["", *turn_format.render(entry)]
            continue
        timed = entry if turn.at is not None else entry._replace(date=block.entry.date, created=block.entry.created)
        if (lines := turn_format.render(timed)) != block.lines:
            replaced.append((block.start, block.end, lines))
    for start, end, lines in sorted(replaced, reverse=True):
        file.document.splice(start, end, lines)
    file.document.append(added)
    return len(latest.keys() - known.keys()) + len(replaced)
