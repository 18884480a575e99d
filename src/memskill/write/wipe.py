"""Taking a purged entry out of private state: the inbox, conversation logs, sections, reads, indexes and caches.

It also finds where else on this machine the entry may have left words: other checkouts, histories and projects.
"""

from __future__ import annotations

import glob
import json
import os
from typing import Any

from memskill import kinds
from memskill.formats.document import Document
from memskill.formats.memory_file import MemoryFile
from memskill.results import Proposal
from memskill.search import index, unmerged
from memskill.search.shelf import Shelf
from memskill.storage import answers, files, inbox, places, reflections, repository, sessions, user_folders
from memskill.storage.history import History
from memskill.storage.places import Place
from memskill.write.declined import Declined
from memskill.write.traces import Traces

_NOT_PROSE = ("tokens.json",)


def _under(folder: str, pattern: str) -> list[str]:
    found = (os.path.join(folder, path) for path in glob.glob(pattern, root_dir=folder, recursive=True))
    return [path for path in found if os.path.isfile(path) and not os.path.islink(path)]


def log_files(place: Place) -> list[tuple[str, str]]:
    """Each Markdown file of a conversation log: its path within the log, and in full."""
    return [(os.path.relpath(full, place.root).replace(os.sep, "/"), full) for full in _under(place.root, "**/*.md")]


def wipe(shelf: Shelf, traces: Traces) -> None:
    """The caller holds the vault's lock, and has cleared the vault's own files."""
    for place in _related_states(shelf.place):
        _state(place, shelf, traces)
    _index(shelf, [])
    for path in (
        *_under(places.states_folder(), "*/reads.jsonl*"),
        *_under(places.states_folder(), "*/receipts.txt*"),
        *_under(places.states_folder(), "*/sweep.log"),
    ):
        _lines(path, traces)
    for path in (
        *_under(os.path.join(user_folders.data(), "work"), "*/*.json"),
        *_under(user_folders.data(), f"{inbox.QUOTES}/*"),
    ):
        _json(path, traces)
    for entry_id in traces.ids:
        files.remove(inbox.quotes_path(entry_id))
    _caches(shelf.place, traces)


def _state(place: Place, shelf: Shelf, traces: Traces) -> None:
    _inbox(place, traces)
    for entry_id in sorted(traces.ids):
        Declined(place).purge(entry_id, traces.keys)
    for log in (place.conversations, place.sections):
        changed = [path for path, full in log_files(log) if _conversation(path, full, traces)]
        if os.path.exists(log.index):
            _index(Shelf(log, shelf.engines), changed)
    for path in _under(place.state(sessions.RECORDINGS), "*"):
        _lines(path, traces)
    inner = (
        path for folder in (places.CHECKOUTS, reflections.FOLDER) for path in _under(place.state(folder), "*/*.json")
    )
    for path in (*_under(place.state(), "*.json"), *inner):
        if os.path.basename(path) not in _NOT_PROSE:
            _json(path, traces)
    for path in _under(place.state(unmerged.COPIES), "*"):
        if os.path.basename(path).partition(".")[0] in traces.ids:
            files.remove(path)
    # A write that was killed may have left a staged copy.
    for path in _under(place.state(), "**/.memskill-*.tmp"):
        files.remove(path)


def _holds(proposal: Proposal, traces: Traces) -> bool:
    entries = [proposal.entry, *([proposal.base] if proposal.base else [])]
    texts = [text for entry in entries for text in (entry.title, entry.body, entry.quote, entry.context)]
    return any(entry.id in traces.ids for entry in entries) or any(traces.prose(text) != text for text in texts)


def _inbox(place: Place, traces: Traces) -> None:
    for proposal in (each.proposal for each in answers.listed(place)):
        path = answers.path(place, proposal.id)
        is_linked = any(traces.unlinked(entry) != entry for entry in (proposal.entry, proposal.base) if entry)
        if _holds(proposal, traces) or is_linked or _has_id(path, traces):
            files.remove(path)
    for proposal in inbox.waiting(place):
        if _holds(proposal, traces):
            inbox.remove(place, proposal)
        elif proposal.replaces in traces.ids:
            inbox.remove(place, proposal)
            if proposal.op != "replace":
                inbox.add(place, proposal._replace(replaces="", reasons=()))
        else:
            entry = traces.unlinked(proposal.entry)
            base = traces.unlinked(proposal.base) if proposal.base else None
            if (entry, base) != (proposal.entry, proposal.base):
                inbox.add(place, proposal._replace(entry=entry, base=base))


def _conversation(path: str, full: str, traces: Traces) -> bool:
    """Return whether the file changed."""
    before = files.read(full) or b""
    file = MemoryFile(path, before)
    is_quoted = file.kind in (kinds.TURNS, kinds.SECTIONS)
    for entry in file.entries:
        if entry.id in traces.ids:
            file.remove(entry.id)
        elif is_quoted:
            cleaned = entry._replace(
                **{name: traces.prose(getattr(entry, name)) for name in ("context", "summary", "text")}
            )
            if cleaned != entry:
                file.revise(cleaned)
    document = file.document
    quoted = (">", "<!-- memskill ") if is_quoted else ()
    lines = [line if line.startswith(quoted) else traces.prose(line) for line in document.lines]
    document.splice(0, len(lines), lines)
    if (after := file.encode()) is None:
        files.remove(full)
    elif after != before:
        files.write(full, after)
    return after != before


def _index(shelf: Shelf, changed: list[str]) -> None:
    """In place, since a server may have it open. A turn's vector takes in the turns around it."""
    shelf.refresh()
    near = "DELETE FROM vectors WHERE doc IN (SELECT doc FROM entries WHERE path IN (SELECT value FROM json_each(?)))"
    if not index.scour(shelf.place.index, [(near, [json.dumps(changed)]), ("DELETE FROM noted", [])]):
        shelf.discard()


def _lines(path: str, traces: Traces) -> None:
    """Logs of one line an event."""
    document = Document(path, files.read(path) or b"")
    lines = []
    for line in document.lines:
        try:
            row = json.loads(line)
            lines.append(line if (new := _cleaned(row, traces)) == row else json.dumps(new))
        except ValueError:
            if not any(name in line for name in traces.ids):
                lines.append(traces.prose(traces.line(line)))
    if lines != document.lines:
        document.splice(0, len(document.lines), lines)
        files.write(path, document.encode())


def _cleaned(value: Any, traces: Traces) -> Any:
    if isinstance(value, dict):
        return {key: _cleaned(each, traces) for key, each in value.items()}
    if isinstance(value, list):
        return [_cleaned(each, traces) for each in value]
    # Ids and paths must stay what they are.
    is_prose = isinstance(value, str) and (" " in value or not value.isascii()) and not os.path.isabs(value)
    return traces.prose(traces.line(value)) if is_prose else value


def _json(path: str, traces: Traces) -> None:
    old = files.read_state(path)
    if (new := _cleaned(old, traces)) != old:
        files.write_state(path, new)


def _has_id(path: str, traces: Traces) -> bool:
    data = files.read(path) or b""
    return any(name.encode() in data for name in traces.ids)


def _caches(place: Place, traces: Traces) -> None:
    """Each index has its own copy of its vectors, so the shared ones can all go."""
    for path in _under(user_folders.cache(), "vectors/*.sqlite"):
        index.discard(path)
    for folder in glob.glob(os.path.join(glob.escape(user_folders.cache()), places.WAITING, "*")):
        index.discard(places.index_of(places.real(folder)))
    for folder in ("sifted", "unmerged", places.WAITING):
        files.remove_git_files(os.path.join(user_folders.cache(), folder))
    # Any other index that has the words is of another checkout, or of a folder that is gone. It can be made again.
    for path in _under(user_folders.cache(), "index/*.sqlite"):
        if path != place.index and any(_has_id(path + suffix, traces) for suffix in ("", "-wal")):
            index.discard(path)
    for path in _under(user_folders.cache(), "contexts/*.json"):
        context = files.read_state(path)
        if not traces.words.isdisjoint(context.get("keywords", ())):
            files.write_state(path, context | {"keywords": []}, sync=False)


def _state_place(folder: str) -> Place:
    return Place(root=folder, kind=places.STATE, project=folder)


def _found(*patterns: str) -> list[str]:
    base = places.states_folder()
    return sorted(os.path.join(base, name) for each in patterns for name in glob.glob(each, root_dir=base))


def _related_states(place: Place) -> list[Place]:
    """The states in which an entry of this vault may have been said or proposed. For the personal one, that is all."""
    if place.kind == "personal":
        folders = _found("*")
    elif place.kind == "private":
        names = [each.name for each in repository.known_projects() if each.vault == os.path.basename(place.root)]
        shared = places.of_project(place.project)
        folders = [*_found(*(f"{glob.escape(name)}-*" for name in names)), *([shared.state()] if shared else [])]
    else:
        folders = [private.state()] if (private := places.beside(place)) else []
    return [
        place,
        *(_state_place(each) for each in dict.fromkeys(folders) if each != place.state() and os.path.isdir(each)),
    ]


def worktrees(place: Place) -> list[Place]:
    """This same vault in the project's other worktrees and clones."""
    repo = repository.around(place.root) if place.kind == "project" else None
    if repo is None:
        return []
    roots = [os.path.normpath(os.path.join(each, os.path.relpath(place.root, repo.root))) for each in repo.worktrees]
    roots += [owner.root for history in checkouts(place) if (owner := owner_of(history))]
    return [places.at(root) for root in dict.fromkeys(roots) if root != place.root and files.is_marked(root)]


def checkouts(place: Place) -> list[History]:
    """The histories that this vault has, or had, in other checkouts."""
    pattern = os.path.join(glob.escape(place.state(places.CHECKOUTS)), "*", places.HISTORY)
    return [_history(path) for path in sorted(glob.glob(pattern)) if path != place.state(places.HISTORY)]


def every_history() -> list[History]:
    return list(map(_history, _found(f"*/{places.HISTORY}", f"*/{places.CHECKOUTS}/*/{places.HISTORY}")))


def _history(path: str) -> History:
    return History(_state_place(os.path.dirname(path)))


def owner_of(history: History) -> Place | None:
    """The vault whose history this is, if that is on the disk now."""
    root = files.read_state(os.path.join(os.path.dirname(history.path), places.OWNER)).get("root")
    place = places.at(root) if root and files.is_marked(root) else None
    return place if place and place.state(places.HISTORY) == history.path else None
