"""The turns that hooks and `import` put in the private conversation log. A hook's part stays light: it only appends."""

from __future__ import annotations

import os

from memskill import clock, ids, kinds
from memskill.entry import Entry
from memskill.formats import turns as turn_format
from memskill.storage import files
from memskill.text import encoding, prompts, secrets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from memskill.storage.places import Place

USER, AGENT, SUMMARY = "user", "agent", "summary"
UNFINISHED = "Left to do: "
_MOST_CHARACTERS = 20_000


def name(client: str, session: str) -> str:
    """Short enough to read, and the same whether a hook or `import` saw the conversation."""
    return f"{client or 'turn'}-{ids.checksum(session)[:8] if session else clock.today()}"


def client_of(conversation: str) -> str:
    return conversation.partition("-")[0]


def _folder(place: Place, folder: str) -> str:
    return os.path.join(place.conversations.root, folder)


def _path(place: Place, conversation: str, folder: str = kinds.CAPTURED) -> str:
    return os.path.join(_folder(place, folder), conversation + kinds.TURNS_SUFFIX)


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


def turns(place: Place, conversation: str, folder: str = kinds.CAPTURED) -> list[Entry]:
    from memskill.formats.memory_file import MemoryFile

    data = files.read(_path(place, conversation, folder))
    return MemoryFile(f"{folder}/{conversation}{kinds.TURNS_SUFFIX}", data).entries


def merge(place: Place, conversation: str, messages: Iterable[tuple[str, str, str]], *, preview: bool) -> int:
    """Add each (speaker, text, time) that the log lacks, in the order of time. Return how many that were."""
    known = {turn.turn_id: turn for turn in turns(place, conversation)}
    seen: dict[str, int] = {}
    fresh = []
    for speaker, text, time in messages:
        mark = mark_of(speaker, text)
        seen[mark] = seen.get(mark, 0) + 1
        entry = _entry(conversation, speaker, text, time, seen[mark])
        if entry.turn_id not in known:
            fresh.append(entry)
    if fresh and not preview:
        ordered = sorted([*known.values(), *fresh], key=lambda turn: clock.sortable(turn.created))
        path, ended = _path(place, conversation), clock.seconds(ordered[-1].created)
        files.private_folder(os.path.dirname(path))
        files.write(path, f"# {conversation}\n".encode() + _rendered(ordered))
        # `latest` goes by this.
        os.utime(path, (ended, ended))
    return len(fresh)


def names(place: Place, folder: str = kinds.CAPTURED) -> list[str]:
    """The conversations, that in which something was last said at the end."""
    full = _folder(place, folder)
    listed = os.listdir(full) if os.path.isdir(full) else []
    found = [each.removesuffix(kinds.TURNS_SUFFIX) for each in listed if each.endswith(kinds.TURNS_SUFFIX)]
    return sorted(found, key=lambda each: os.path.getmtime(os.path.join(full, each + kinds.TURNS_SUFFIX)))


def latest(place: Place, but: str = "") -> list[Entry]:
    """The turns of the conversation in which something was last said, other than the session `but`."""
    others = [each for each in names(place) if not (but and each.endswith(f"-{ids.checksum(but)[:8]}"))]
    return turns(place, others[-1]) if others else []


def note_summary(place: Place, conversation: str, done: str, unfinished: str) -> None:
    """It takes the place of any earlier one, and has the time of the conversation's last turn."""
    said = turns(place, conversation)
    if not (done and said):
        return
    text = f"{done}\n{UNFINISHED}{unfinished}" if unfinished else done
    path, ended = _path(place, conversation, kinds.SUMMARIES), said[-1].created
    try:
        files.private_folder(os.path.dirname(path))
        files.write(path, f"# {conversation}\n".encode() + _rendered([_entry(conversation, SUMMARY, text, ended, 1)]))
        os.utime(path, (clock.seconds(ended),) * 2)
    except OSError as error:
        raise files.unwritable_state(error) from error


def summary(place: Place, conversation: str) -> Entry | None:
    return next(iter(turns(place, conversation, kinds.SUMMARIES)), None)


def expire(place: Place, days: int) -> None:
    for folder in (kinds.CAPTURED, kinds.SUMMARIES):
        files.remove_older(_folder(place, folder), days * 86400)
