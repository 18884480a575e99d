"""The turns that hooks and `import` put in the private conversation log. A hook's part stays light: it only appends."""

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
from memskill.text import encoding, prompts, secrets
from memskill.write import screen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from memskill.storage.places import Place

USER, AGENT = "user", "agent"
_MOST_CHARACTERS = 20_000


def name(client: str, session: str) -> str:
    """Short enough to read, and the same whether a hook or `import` saw the conversation."""
    return f"{client or 'turn'}-{ids.checksum(session)[:8] if session else clock.today()}"


def _path(place: Place, conversation: str) -> str:
    return os.path.join(place.conversations.root, kinds.CAPTURED, conversation + kinds.TURNS_SUFFIX)


def kept(text: str) -> str:
    """What may be kept of a message. It is masked before it is cut, since a cut could leave part of a secret."""
    own = secrets.mask(
        encoding.printable(prompts.abridged(prompts.unwrapped(text))).encode("utf-8", "replace").decode()
    )
    half = _MOST_CHARACTERS // 2
    return own if len(own) <= _MOST_CHARACTERS else f"{own[:half]}\n[…]\n{own[-half:]}"


def mark_of(speaker: str, text: str) -> str:
    """A turn is known by what it says, since hooks and transcripts share no id."""
    return f"{speaker[0]}{ids.checksum(text)[:8]}"


def _entry(conversation: str, speaker: str, text: str, time: str, occurrence: int) -> Entry:
    turn_id = f"{mark_of(speaker, text)}-{occurrence}"
    return Entry(
        id=ids.quick_id(f"{conversation} {turn_id}"),
        conversation=conversation,
        turn_id=turn_id,
        speaker=speaker,
        text=text,
        date=clock.local_day(time),
        created=time,
    )


def _rendered(entries: Iterable[Entry]) -> bytes:
    return "".join(f"{line}\n" for entry in entries for line in ("", *turn_format.render(entry))).encode()


def append(place: Place, conversation: str, speaker: str, text: str) -> None:
    """`text` is what `kept` gave. Two hook files may report one turn, so a repeat of the last is dropped."""
    path, mark = _path(place, conversation), f" {mark_of(speaker, text)}-".encode()
    data = files.read(path) or b""
    if not text or mark in data[data.rfind(b"\n## ") :]:
        return
    files.private_folder(os.path.dirname(path))
    entry = _entry(conversation, speaker, text, clock.now(), data.count(mark) + 1)
    with open(path, "ab") as file:
        file.write((b"" if data else f"# {conversation}\n".encode()) + _rendered([entry]))


def turns(place: Place, conversation: str) -> list[Entry]:
    from memskill.formats.memory_file import MemoryFile

    return MemoryFile(
        f"{kinds.CAPTURED}/{conversation}{kinds.TURNS_SUFFIX}", files.read(_path(place, conversation))
    ).entries


def merge(place: Place, conversation: str, said: Iterable[tuple[str, str, str]], *, preview: bool) -> int:
    """Add each (speaker, text, time) that the log lacks, in the order of time. Return how many that were."""
    known, seen, fresh = {turn.turn_id: turn for turn in turns(place, conversation)}, dict[str, int](), []
    for speaker, text, time in said:
        mark = mark_of(speaker, text)
        seen[mark] = seen.get(mark, 0) + 1
        if (entry := _entry(conversation, speaker, text, time, seen[mark])).turn_id not in known:
            fresh.append(entry)
    if fresh and not preview:
        ordered = sorted([*known.values(), *fresh], key=lambda turn: clock.sortable(turn.created))
        files.private_folder(os.path.dirname(path := _path(place, conversation)))
        files.write(path, f"# {conversation}\n".encode() + _rendered(ordered))
        # `latest` goes by this.
        os.utime(path, (ended := clock.seconds(ordered[-1].created), ended))
    return len(fresh)


def latest(place: Place, but: str = "") -> list[Entry]:
    """The turns of the conversation in which something was last said, other than the session `but`."""
    folder, own = os.path.dirname(_path(place, "")), name("", but).removeprefix("turn") + kinds.TURNS_SUFFIX
    listed = os.listdir(folder) if os.path.isdir(folder) else []
    names = [each for each in listed if each.endswith(kinds.TURNS_SUFFIX) and not (but and each.endswith(own))]
    newest = max(names, key=lambda each: os.path.getmtime(os.path.join(folder, each)), default="")
    return turns(place, newest.removesuffix(kinds.TURNS_SUFFIX)) if newest else []


def expire(place: Place, days: int) -> None:
    files.remove_older(os.path.dirname(_path(place, "")), days * 86400)


def _required(value: str | int, what: str) -> str:
    text = screen.line(str(value) if isinstance(value, int) else value, what)
    if not text:
        raise UsageError(f"{what} is empty. Give one.")
    screen.refuse_secrets(text, what.lower())
    return text


def _given_entry(turn: Turn, conversation: str, namespace: str) -> Entry:
    if not isinstance(turn, Turn):
        raise UsageError(f"A turn must be a memskill.Turn, not {type(turn).__name__}.")
    turn_id = _required(turn.id, "A turn's id")
    created = filters.moment(clock.now() if turn.at is None else turn.at, "A turn's time")
    # The day on which it was said, where it was said, is the one that a question will name.
    day = (
        clock.today()
        if turn.at is None
        else turn.at.date().isoformat()
        if isinstance(turn.at, datetime)
        else str(turn.at)
    )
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
    given = [(turn, _given_entry(turn, name, namespace)) for turn in turns]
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
