"""One exchange with a remote: fetch, pull, push, and again if another machine pushed in between.

The vault's lock is never held while the network is waited for.
"""

from __future__ import annotations

import os
import random
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import takewhile

from memskill import clock, ids, kinds, messages
from memskill.entry import Entry
from memskill.errors import MemskillError, RefusedError, RemoteError
from memskill.formats import jsontext
from memskill.formats.document import Document
from memskill.formats.memory_file import MemoryFile
from memskill.merge import leftovers, trees
from memskill.merge.trees import Tree
from memskill.results import Change, Notice, Synced
from memskill.sharing import remote
from memskill.sharing import remote as arriving
from memskill.sharing.remote import OUTGOING, Remote, shown
from memskill.storage import commits, files, inbox, places, synced
from memskill.storage import history as storage_history
from memskill.storage.commits import Commit
from memskill.storage.files import Layout
from memskill.storage.history import INCOMING, PURGE, SYNC, History, unlock
from memskill.text import orders
from memskill.write import masks, purge
from memskill.write.change import Writer
from memskill.write.draft import Draft
from memskill.write.traces import Traces

_TRIES = 10


class Exchange:
    def __init__(self, writer: Writer, remote: Remote, name: str, *, send: bool, rewrite: bool) -> None:
        """With `rewrite`, the remote's history is replaced by this vault's, from which purged entries are gone."""
        self._writer, self._remote, self._name = writer, remote, name
        self._send, self._rewrite = send, rewrite
        self._place = writer.place
        self._holds_purged = False  # whether the copy of the remote may, which is then not kept
        self._between = f"{ids.digest(remote.url)} {name}"
        self._done = Synced(vault=writer.place.root, remote=shown(remote.url), name=name)

    def run(self, tip: str) -> Synced:
        """`tip` is the branch's latest commit, or empty if the remote has no such branch yet."""
        try:
            for attempt in range(1, _TRIES + 1):
                refused = self._attempt(tip)
                if refused is None:
                    return self._done
                time.sleep(random.uniform(0, 0.05 * attempt))
                before, tip = tip, self._remote.tips().get(self._name, "")
                if attempt == _TRIES or (tip == before and "lock" not in str(refused)):
                    raise refused
            return self._done
        finally:
            if self._holds_purged:
                self._remote.discard()

    def _attempt(self, tip: str) -> RemoteError | None:
        """Return why the push was refused, if it was."""
        writer, noted = self._writer, synced.read(self._place)
        if tip and not self._rewrite and (noted.get("between"), noted.get("tip")) == (self._between, tip):
            with writer.changing():
                if writer.history.commits(1)[0].change.id == noted.get("head" if self._send else "seen"):
                    synced.note(self._place, time=clock.now(), error="")
                    return None
        self._holds_purged = True
        theirs = self._remote.fetch(self._name) if tip else []
        others = self._others(theirs)
        with writer.changing() as draft:
            if theirs and not os.path.isdir(self._remote.mirror):
                return RemoteError("An entry was purged while this sync waited for the lock. Sync again.")
            purged_before = storage_history.purged_ids(writer.history.changes(having={"op": PURGE}))
            told = arriving.their_layout(writer.shelf.layout, self._config(others))
            self._add(pull(writer, draft, self._remote.mirror, theirs, told), others)
            ours = writer.history.commits()
            outgoing = self._outgoing(ours, theirs, others, told) if self._send else ""
        if outgoing:
            try:
                self._remote.push(self._name, outgoing, theirs)
            except RemoteError as error:
                return error
            self._done = self._done._replace(pushed=len(news(ours, theirs)))
        # What this vault purged before its first sync was never there.
        cleared = {name for each in theirs if each.change.op == REWRITE for name in each.change.entries}
        purged = storage_history.purged_ids(each.change for each in ours)
        cleared |= purged if self._rewrite or not theirs else set()
        head = ours[0].change.id
        known = {"between": self._between, "tip": outgoing or (theirs[0].name if theirs else ""), "seen": head}
        sent = {"head": head if self._send else "", "exposed": sorted(purged - cleared)}
        self._holds_purged = bool(purged - cleared) or self._rewrite or purged != purged_before
        synced.note(self._place, **known, **sent, name=self._name, time=clock.now(), error="")
        return None

    def _others(self, theirs: Sequence[Commit]) -> dict[str, tuple[str, str]]:
        """The mode and object of all that the remote has and a vault does not take. It stays there as it is."""
        rows = commits.listing(self._remote.mirror, theirs[0].name) if theirs else []
        return {
            path: (mode, name)
            for path, mode, name in rows
            if mode not in commits.FILE_MODES or not arriving.travels(path)
        }

    def _config(self, others: dict[str, tuple[str, str]]) -> bytes | None:
        mode, name = others.get(files.CONFIG, ("", ""))
        return commits.blobs(self._remote.mirror, [name])[name] if mode in commits.FILE_MODES else None

    def _add(self, pulled: Synced, others: dict[str, tuple[str, str]]) -> None:
        done, warnings = self._done, pulled.warnings
        if pulled.pulled and (left := sorted(others.keys() - {files.CONFIG})):
            message = f"The remote has {messages.count(len(left), 'file')} that cannot be memory, such as {left[0]!a}."
            warnings += (Notice(code="not-taken", message=f"{message} They were left there."),)
        self._done = done._replace(
            change=pulled.change or done.change,
            pulled=done.pulled + pulled.pulled,
            authors=tuple(sorted({*done.authors, *pulled.authors})),
            conflicts=(*done.conflicts, *pulled.conflicts),
            warnings=tuple(dict.fromkeys((*done.warnings, *warnings))),
        )

    def _outgoing(
        self, ours: Sequence[Commit], theirs: Sequence[Commit], others: dict[str, tuple[str, str]], told: Layout
    ) -> str:
        """Add this vault's changes to the copy of the remote. Return the commit to push, if there is any need."""
        history, mirror = self._writer.history, self._remote.ready()
        is_told = theirs and not self._rewrite and not news(ours, theirs)
        if is_told and (ours[0].change.id == theirs[0].change.id or not lacking(history, mirror, theirs[0].name)):
            return ""
        known = () if self._rewrite else theirs
        screen = _PushFilter(self._writer, ours, known, mirror, theirs)
        copier = commits.Copier(history.path, mirror, arriving.travels)
        tip = copier.copy(ours, known, OUTGOING, keep=screen.file, reword=screen.change)
        last = commits.read(mirror, tip, limit=1)[0]
        purged = tuple(sorted(storage_history.purged_ids(each.change for each in ours)))
        if purged and (self._rewrite or not theirs):
            message, actor = "No purged entry is left in this history", self._writer.actor
            mark = Change(id=ids.new_id(ids.CHANGE), op=REWRITE, message=message, time=clock.now(), by=actor.by)
            last = Commit(name=tip, parents=(tip,), change=mark._replace(author=actor.author, entries=purged))
        config = {files.CONFIG: arriving.config_for(self._writer.shelf.layout, told)}
        # Whatever was left out of earlier versions, the latest is this vault's.
        contents = {**lacking(history, mirror, tip), **config}
        return commits.amend(mirror, OUTGOING, last, others, contents, arriving.travels)


def note_failure(writer: Writer, error: MemskillError) -> None:
    with suppress(MemskillError):
        if os.path.isdir(writer.place.state()):
            synced.note(writer.place, error=str(error), failed=clock.now())


REWRITE = "rewrite"
_MOST_NAMED = 3


def news(listed: Sequence[Commit], known: Sequence[Commit]) -> list[Commit]:
    """The changes that the other side lacks, less those that only join or start a history."""
    have = {commit.change.id for commit in known}
    return [each for each in listed if each.change.id not in have and each.change.op not in ("", SYNC, REWRITE)]


def pull(writer: Writer, draft: Draft, mirror: str, theirs: Sequence[Commit], told: Layout) -> Synced:
    """Under the lock. `theirs` are the commits of `mirror`, and `told` is how that vault is laid out."""
    history = writer.history
    writer.mend()
    ours = history.commits()
    if not theirs:
        return Synced()
    there = {commit.change.id for commit in theirs}
    base = next((commit for commit in ours if commit.change.id in there), None)
    if _was_wiped(
        writer, [each for each in takewhile(lambda c: c.change.op != SYNC, ours) if each.change.id not in there]
    ):
        base = None
    elif base and base.change.id == theirs[0].change.id:
        return Synced()
    notices = _take_layout(writer, draft, told)
    screen = remote.SecretScreen()
    unlock(history.path)
    copier = commits.Copier(mirror, history.path, remote.travels)
    tip = copier.copy(theirs, ours, INCOMING, keep=screen.file, reword=screen.change)
    # A side that has a purge has been cleared already, and what it holds under that id now was put there on purpose.
    due = storage_history.purged_ids(
        each.change for each in (*news(theirs, ours), *news(ours, theirs)) if each.change.op == PURGE
    )
    own, sides = _sides(writer, draft, base, tip, whole=bool(due))
    if told.log != writer.shelf.layout.log:
        sides[1] = {path: data for path, data in own.items() if path != writer.shelf.layout.log}
    traces = None
    if due:
        traces = purge.traces_of(writer, due, commits.read(history.path, ours[0].name, tip), _entries(sides[2], told))
        sides = [_filtered(side, traces.file) for side in sides]
    merged = leftovers.mend(trees.merge(*sides, log=told.log), told.log)
    changed = [path for path in sorted({*own, *merged}) if own.get(path) != merged.get(path)]
    for path in changed:
        if path not in own and draft.original(path) not in (None, merged[path]):
            raise RefusedError(
                f"Nothing was changed: the remote has a file {path}, and the one in {writer.place.root} is not memory. "
                "Move or rename it, then sync again."
            )
        draft.put(path, merged.get(path))
    before, after = ({e.id: e for e in _entries({p: t[p] for p in changed if p in t}, told)} for t in (own, merged))
    touched = [name for name in before | after if before.get(name) != after.get(name)]
    pulled = news(theirs, ours)
    authors = sorted({screen.change(each.change).author for each in pulled} - {"memskill", ""})
    message = f"Pulled {messages.count(len(pulled), 'change')}" + f" by {_some(authors)}" * bool(authors)
    if traces:
        purge.begin(writer, traces.ids)
    saved = writer.commit(draft, SYNC, message, outcome="updated", entries=tuple(touched))
    if traces:
        purge.complete(writer, traces)
    arrived = [after[name]._replace(vault=writer.place.root) for name in touched if name in after]
    return Synced(
        change=saved.change,
        pulled=len(pulled),
        authors=tuple(authors),
        conflicts=tuple(entry.id for entry in arrived if entry.conflict_with and entry.id not in before),
        warnings=(*saved.warnings, *notices, *_screened(arrived, sorted(screen.masked))),
    )


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)


def _was_wiped(writer: Writer, unsent: Sequence[Commit]) -> bool:
    """A vault that lost even its config was deleted, not edited. It gets everything back, and takes nothing away."""
    changed = commits.differences(writer.history.path, unsent, [files.CONFIG]).values()
    return any(not new for each in changed for _, new in each.values())


def _is_list(path: str) -> bool:
    return kinds.kind_of(path) in (kinds.CATALOG, kinds.MEMORY_INDEX) or path in files.LOGS


def _take_layout(writer: Writer, draft: Draft, told: Layout) -> list[Notice]:
    """Only a folder that memskill keeps for itself follows the remote. In any other, that could widen what is sent."""
    own = writer.shelf.layout
    is_ours = own.root.startswith(os.path.join(places.real(files.data_folder()), ""))
    if (told.notes, told.log) != (own.notes, own.log) and not (
        is_ours and not writer.shelf.read(lambda i: i.totals()[0])
    ):
        raise remote.mismatch(own, told)
    if not is_ours:
        advice = "The remote's vault has notes outside the folders of memory. To search them: memskill init --adopt"
        return [Notice(code="not-adopted", message=advice)] * (told.adopt and not own.adopt)
    if wanted := dict(remote.choices(told).items() - remote.choices(own).items()):
        document = Document(files.CONFIG, draft.original(files.CONFIG) or b'{"memskill": {}}')
        text = document.text
        for key, value in sorted(wanted.items()):
            text = jsontext.put(text, ["memskill", key], value)
        draft.put(files.CONFIG, document.encode(text))
    return []


def _sides(writer: Writer, draft: Draft, base: Commit | None, tip: str, *, whole: bool) -> tuple[Tree, list[Tree]]:
    """The files that the merge needs: ours, and then all three sides.

    All are masked, so that every machine merges the same bytes. The write path puts this one's secrets back.
    """
    history = writer.history
    was, ours, theirs = listed = [history.tree(base.name) if base else {}, history.tree(), history.tree(tip)]
    paths = [
        path
        for path in filter(remote.travels, was | ours | theirs)
        if whole or _is_list(path) or path.endswith(kinds.JOURNAL_FILE) or len({side.get(path) for side in listed}) > 1
    ]
    found = {path: data for path in paths if path in ours and (data := draft.original(path)) is not None}
    own = {path: masks.masked(path, data) for path, data in found.items()}
    named = {side[path]: path for path in paths for side in (was, theirs) if path in side}
    blobs = {files.blob_id(data): own[path] for path, data in found.items()}
    read = commits.blobs(history.path, named.keys() - blobs.keys())
    blobs |= {blob: masks.masked(named[blob], data) for blob, data in read.items()}
    before, other = ({path: blobs[side[path]] for path in paths if path in side} for side in (was, theirs))
    return own, [before, own, other]


def _filtered(tree: Tree, keep: Callable[[str, bytes], bytes | None]) -> Tree:
    return {path: kept for path, data in tree.items() if (kept := keep(path, data)) is not None}


def _entries(tree: Tree, told: Layout) -> list[Entry]:
    holding = (path for path in tree if kinds.kind_of(path) in kinds.ENTRY_KINDS and path != told.log)
    return [entry for path in holding for entry in MemoryFile(path, tree[path]).entries]


def _screened(arrived: Sequence[Entry], masked: Sequence[str]) -> list[Notice]:
    found = []
    if masked:
        message = f"The remote has a secret in {_some(masked)}. It was masked here, but stays in the remote's history."
        found.append(Notice(code="secret", message=f"{message} Replace the secret."))
    for entry in arrived:
        if (what := orders.find(f"{entry.title}\n{entry.body}")) and not inbox.is_released(entry):
            message = f"{entry.id} by {entry.author or 'an unknown author'} is not recalled, since its text {what}."
            found.append(Notice(code="orders", message=f"{message} To let it through: memskill confirm {entry.id}"))
    return found


class _PushFilter:
    def __init__(
        self, writer: Writer, ours: Sequence[Commit], known: Sequence[Commit], mirror: str, theirs: Sequence[Commit]
    ) -> None:
        """Of `ours`, those that are not `known` will be sent. `theirs` are the commits of `mirror`."""
        self._secrets = remote.SecretScreen()
        there = {commit.change.id for commit in known}
        self._unshared = _never_shared(writer, [each for each in ours if each.change.id not in there], mirror, theirs)

    def file(self, path: str, data: bytes) -> bytes | None:
        kept = self._unshared.file(path, data) if self._unshared else data
        return kept and self._secrets.file(path, kept)

    def change(self, change: Change) -> Change:
        if self._unshared:
            entries = tuple(name for name in change.entries if name not in self._unshared.ids)
            change = self._unshared.change(change)._replace(entries=entries)
        return self._secrets.change(change)


def _never_shared(writer: Writer, unsent: Sequence[Commit], mirror: str, theirs: Sequence[Commit]) -> Traces | None:
    names = {name for commit in unsent if commit.change.op in ("forget", "undo") for name in commit.change.entries}
    names -= {name for commit in theirs for name in commit.change.entries}
    names -= storage_history.purged_ids(commit.change for commit in unsent)
    if not (names := {name for name in names if writer.shelf.get(name) is None}):
        return None
    traces = purge.traces_of(writer, names, unsent)
    # A change that was found on disk names no entries, so the remote's files are looked at too.
    tree = commits.tree(mirror, theirs[0].name) if theirs else {}
    holders = {entry.path for entry in traces.versions} & tree.keys()
    blobs = commits.blobs(mirror, (tree[path] for path in holders))
    names &= {entry.id for entry in traces.versions}
    names -= {block.id for path in holders for block in MemoryFile(path, blobs[tree[path]]).blocks}
    if not names:
        return None
    shared = [entry for entry in traces.versions if entry.id not in names]
    return Traces(names, (entry for entry in traces.versions if entry.id in names), [*traces.others, *shared])


def lacking(history: History, mirror: str, commit: str) -> dict[str, bytes | None]:
    """The files in which a commit of the remote differs from this vault, as they are sent."""
    here, there = history.tree(), commits.tree(mirror, commit)
    paths = [path for path in here | there if here.get(path) != there.get(path) and remote.travels(path)]
    blobs = commits.blobs(history.path, (here.get(path, "") for path in paths))
    sent = {path: masks.masked(path, blobs[here[path]]) if path in here else None for path in paths}
    return {path: data for path, data in sent.items() if data is None or files.blob_id(data) != there.get(path)}
