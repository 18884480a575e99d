"""One exchange with a remote: fetch, pull, push, and again if another machine pushed in between.

The vault's lock is never held while the network is waited for.
"""

from __future__ import annotations

import os
import random
import time
from collections.abc import Sequence
from contextlib import suppress

from memskill import clock, counting, ids
from memskill.errors import MemskillError, RemoteError
from memskill.results import Change, Notice, Synced
from memskill.sharing.purge import purging
from memskill.sharing.sync import arriving, pulling, sending
from memskill.storage import commits, layout, synced
from memskill.storage.commits import Commit
from memskill.storage.history import PURGE
from memskill.storage.layout import Layout
from memskill.storage.remote import OUTGOING, Remote, shown
from memskill.write.change import Writer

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
            purged_before = purging.purged(writer.history.changes(having={"op": PURGE}))
            told = arriving.their_layout(writer.shelf.layout, self._config(others))
            self._add(pulling.pull(writer, draft, self._remote.mirror, theirs, told), others)
            ours = writer.history.commits()
            outgoing = self._outgoing(ours, theirs, others, told) if self._send else ""
        if outgoing:
            try:
                self._remote.push(self._name, outgoing, theirs)
            except RemoteError as error:
                return error
            self._done = self._done._replace(pushed=len(pulling.news(ours, theirs)))
        # What this vault purged before its first sync was never there.
        cleared = {name for each in theirs if each.change.op == pulling.REWRITE for name in each.change.entries}
        purged = purging.purged(each.change for each in ours)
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
        mode, name = others.get(layout.CONFIG, ("", ""))
        return commits.blobs(self._remote.mirror, [name])[name] if mode in commits.FILE_MODES else None

    def _add(self, pulled: Synced, others: dict[str, tuple[str, str]]) -> None:
        done, warnings = self._done, pulled.warnings
        if pulled.pulled and (left := sorted(others.keys() - {layout.CONFIG})):
            message = f"The remote has {counting.count(len(left), 'file')} that cannot be memory, such as {left[0]!a}."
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
        is_told = theirs and not self._rewrite and not pulling.news(ours, theirs)
        if is_told and (
            ours[0].change.id == theirs[0].change.id or not sending.lacking(history, mirror, theirs[0].name)
        ):
            return ""
        known = () if self._rewrite else theirs
        screen = sending.Screen(self._writer, ours, known, mirror, theirs)
        copier = commits.Copier(history.path, mirror, arriving.travels)
        tip = copier.copy(ours, known, OUTGOING, keep=screen.file, reword=screen.change)
        last = commits.read(mirror, tip, limit=1)[0]
        purged = tuple(sorted(purging.purged(each.change for each in ours)))
        if purged and (self._rewrite or not theirs):
            message, actor = "No purged entry is left in this history", self._writer.actor
            mark = Change(id=ids.new_id(ids.CHANGE), op=pulling.REWRITE, message=message, time=clock.now(), by=actor.by)
            last = Commit(name=tip, parents=(tip,), change=mark._replace(author=actor.author, entries=purged))
        config = {layout.CONFIG: arriving.config_for(self._writer.shelf.layout, told)}
        # Whatever was left out of earlier versions, the latest is this vault's.
        contents = {**sending.lacking(history, mirror, tip), **config}
        return commits.amend(mirror, OUTGOING, last, others, contents, arriving.travels)


def note_failure(writer: Writer, error: MemskillError) -> None:
    with suppress(MemskillError):
        if os.path.isdir(writer.place.state()):
            synced.note(writer.place, error=str(error), failed=clock.now())
