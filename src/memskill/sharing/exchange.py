"""One exchange with a remote: fetch, pull, push, and again if another machine pushed in between.

Pulled changes join history as they are, and one change merges them into the vault's files. The vault's lock is never
held while the network is waited for.
"""

from __future__ import annotations

import json
import os
import random
import time
from collections.abc import Sequence
from itertools import takewhile

from memskill import clock, ids, kinds, messages
from memskill.entry import Entry
from memskill.errors import RefusedError, RemoteError
from memskill.formats import jsontext
from memskill.formats.document import Document
from memskill.formats.memory_file import MemoryFile
from memskill.merge import leftovers, trees
from memskill.merge.trees import Tree
from memskill.reports.sharing import Synced
from memskill.results import Change, Notice
from memskill.sharing.remote import REWRITE, GitRemote, RemoteBranch, SecretScreen, layout_choices, news, shown, travels
from memskill.storage import files, inbox, places, user_folders
from memskill.storage.files import Layout
from memskill.storage.history import INCOMING, SYNC, Commit, purged_ids
from memskill.text import orders
from memskill.write import masks, purge
from memskill.write.change import Writer
from memskill.write.draft import Draft
from memskill.write.traces import Traces

_OUTGOING = "refs/outgoing"
_TRIES = 10
_MOST_NAMED = 3


class Exchange:
    def __init__(self, writer: Writer, remote: GitRemote, name: str, *, send: bool, rewrite: bool) -> None:
        """With `rewrite`, the remote's history is replaced by this vault's, from which purged entries are gone."""
        self._writer, self._remote, self._name = writer, remote, name
        self._send, self._rewrite = send, rewrite
        self._mirror_may_hold_purged = False
        self._result = Synced(vault=writer.place.root, remote=shown(remote.url), name=name)

    def run(self, tip: str) -> Synced:
        """`tip` is the branch's latest commit, or empty if the remote has no such branch yet."""
        attempts = 0
        try:
            while refusal := self._attempt(tip):
                attempts += 1
                time.sleep(random.uniform(0, 0.05 * attempts))
                before, tip = tip, self._remote.tips().get(self._name, "")
                if attempts == _TRIES or (tip == before and "lock" not in str(refusal)):
                    raise refusal
            return self._result
        finally:
            if self._mirror_may_hold_purged:
                self._remote.discard_mirror()

    def _attempt(self, tip: str) -> RemoteError | None:
        """Return why the push was refused, if it was."""
        writer, remote = self._writer, self._remote
        state, between = places.sync_state(writer.place), f"{ids.digest(remote.url)} {self._name}"
        if tip and not self._rewrite and (state.get("between"), state.get("tip")) == (between, tip):
            with writer.changing():
                if writer.history.commits(1)[0].change.id == state.get("head" if self._send else "seen"):
                    places.note_sync(writer.place, time=clock.now(), error="")
                    return None
        self._mirror_may_hold_purged = True
        theirs = remote.fetch(self._name) if tip else RemoteBranch(commits=[], foreign={}, config=b"")
        with writer.changing() as draft:
            if tip and not remote.mirror.exists:
                return RemoteError("An entry was purged while this sync waited for the lock. Sync again.")
            their_layout = theirs.layout(writer.shelf.layout)
            writer.mend()
            ours = writer.history.commits()
            purged_before = purged_ids(commit.change for commit in ours)
            if tip and self._pull(draft, ours, theirs, their_layout):
                ours = writer.history.commits()
            outgoing = self._outgoing(ours, theirs, their_layout) if self._send else ""
        if outgoing:
            try:
                remote.push(self._name, outgoing, theirs.tip)
            except RemoteError as error:
                return error
            self._result = self._result._replace(pushed=len(news(ours, theirs.commits)))
        purged = purged_ids(commit.change for commit in ours)
        # What this vault purged before its first sync was never there.
        exposed = set() if self._rewrite or not tip else set(purged)
        exposed -= {name for commit in theirs.commits if commit.change.op == REWRITE for name in commit.change.entries}
        self._mirror_may_hold_purged = bool(exposed) or self._rewrite or purged != purged_before
        places.note_sync(
            writer.place,
            between=between,
            tip=outgoing or theirs.tip,
            seen=ours[0].change.id,
            head=ours[0].change.id if self._send else "",
            exposed=sorted(exposed),
            name=self._name,
            time=clock.now(),
            error="",
        )
        return None

    def _pull(self, draft: Draft, ours: list[Commit], theirs: RemoteBranch, their_layout: Layout) -> bool:
        """Merge the remote's changes into the vault. Return whether there were any."""
        writer, history, log = self._writer, self._writer.history, their_layout.log
        there = {commit.change.id for commit in theirs.commits}
        base = next((commit for commit in ours if commit.change.id in there), None)
        since_sync = takewhile(lambda commit: commit.change.op != SYNC, ours)
        configs = history.differences([each for each in since_sync if each.change.id not in there], [files.CONFIG])
        if any(not new for pairs in configs for _, new in pairs.values()):
            # A vault that lost even its config was deleted, not edited. It gets all back, and takes nothing away.
            base = None
        elif base and base.change.id == theirs.commits[0].change.id:
            return False
        notices = _follow_layout(draft, their_layout)
        screen = SecretScreen()
        history.unlock()
        tip = history.copy_from(
            self._remote.mirror, theirs.commits, ours, INCOMING, takes=travels, keep=screen.file, reword=screen.change
        )
        pulled = news(theirs.commits, ours)
        # A side that has a purge has been cleared already, and what it holds under that id now is there on purpose.
        due = purged_ids([*pulled, *news(ours, theirs.commits)])
        sides = self._sides(draft, base, tip, whole=bool(due))
        own = sides[1]
        if log != writer.shelf.layout.log:
            sides[1] = {path: data for path, data in own.items() if path != writer.shelf.layout.log}
        traces = None
        if due:
            traces = purge.find_traces(writer.shelf, due, history.log(ours[0].name, tip), _entries(sides[2], log))
            sides = [traces.tree(side) for side in sides]
        changed = _put(draft, own, leftovers.mend(trees.merge(*sides, log=log), log))
        self._spare_ignored(draft, changed)
        before = {entry.id: entry for entry in _entries({path: own[path] for path in changed if path in own}, log)}
        after = {entry.id: entry for entry in _entries({path: data for path, data in changed.items() if data}, log)}
        touched = tuple(name for name in before | after if before.get(name) != after.get(name))
        authors = {screen.change(change).author for change in pulled} - {"memskill", ""}
        message = f"Pulled {messages.count(len(pulled), 'change')}"
        if authors:
            message += f" by {_some(sorted(authors))}"
        if traces:
            purge.begin(writer.place, traces)
        saved = writer.commit(draft, SYNC, message, outcome="updated", entries=touched)
        if traces:
            purge.complete(writer.shelf, traces)
        arrived = [after[name]._replace(vault=writer.place.root) for name in touched if name in after]
        left = sorted(theirs.foreign.keys() - {files.CONFIG}) if pulled else []
        notices += _warnings(arrived, sorted(screen.masked), left)
        so_far = self._result
        self._result = so_far._replace(
            change=saved.change,
            pulled=so_far.pulled + len(pulled),
            authors=tuple(sorted({*so_far.authors, *authors})),
            conflicts=(
                *so_far.conflicts,
                *(each.id for each in arrived if each.conflict_with and each.id not in before),
            ),
            warnings=tuple(dict.fromkeys((*so_far.warnings, *saved.warnings, *notices))),
        )
        return True

    def _spare_ignored(self, draft: Draft, changed: dict[str, bytes | None]) -> None:
        """A merge would send what the user wrote in a file since it became ignored."""
        for path in filter(draft.shelf.ignores, changed):
            here = draft.original(path) or b""
            if here != changed[path] and files.blob_id(here) != self._writer.history.tree().get(path):
                raise RefusedError(
                    f"Nothing was changed: the remote has changed {path}, which you edited here while it was ignored. "
                    "Stop ignoring it to share your edit, or move it away, then sync again."
                )

    def _sides(self, draft: Draft, base: Commit | None, tip: str, *, whole: bool) -> list[Tree]:
        """The files that the merge needs: the base's, ours and theirs.

        All are masked, so that every machine merges the same bytes. The write path puts this one's secrets back.
        """
        history = self._writer.history
        was, ours, theirs = history.tree(base.name) if base else {}, history.tree(), history.tree(tip)

        def is_needed(path: str) -> bool:
            is_list = kinds.kind_of(path) in (kinds.CATALOG, kinds.MEMORY_INDEX) or path in files.LOGS
            is_same = was.get(path) == ours.get(path) == theirs.get(path)
            return travels(path) and (whole or is_list or path.endswith(kinds.JOURNAL_FILE) or not is_same)

        paths = list(filter(is_needed, was | ours | theirs))
        found = {path: data for path in paths if path in ours and (data := draft.original(path)) is not None}
        own = {path: masks.masked(path, data) for path, data in found.items()}
        blobs = {files.blob_id(data): own[path] for path, data in found.items()}
        path_of = {side[path]: path for path in paths for side in (was, theirs) if path in side}
        for blob, data in history.blobs(path_of.keys() - blobs.keys()).items():
            blobs[blob] = masks.masked(path_of[blob], data)
        before, other = ({path: blobs[side[path]] for path in paths if path in side} for side in (was, theirs))
        return [before, own, other]

    def _outgoing(self, ours: list[Commit], theirs: RemoteBranch, their_layout: Layout) -> str:
        """Add this vault's changes to the mirror. Return the commit to push, if there is any need."""
        writer, mirror = self._writer, self._remote.mirror
        self._remote.prepare_mirror()
        known = [] if self._rewrite else theirs.commits
        if (
            known
            and not news(ours, known)
            and (ours[0].change.id == known[0].change.id or not self._lacking(theirs.tip))
        ):
            return ""
        there = {commit.change.id for commit in known}
        unshared = self._never_shared([commit for commit in ours if commit.change.id not in there], theirs)
        screen = SecretScreen()

        def keep(path: str, data: bytes) -> bytes | None:
            kept = unshared.file(path, data) if unshared else data
            return screen.file(path, kept) if kept else kept

        def reword(change: Change) -> Change:
            if unshared:
                entries = tuple(name for name in change.entries if name not in unshared.ids)
                change = unshared.change(change)._replace(entries=entries)
            return screen.change(change)

        tip = mirror.copy_from(writer.history, ours, known, _OUTGOING, takes=travels, keep=keep, reword=reword)
        purged = purged_ids(commit.change for commit in ours)
        if purged and not known:
            change = Change(
                id=ids.new_id(ids.CHANGE),
                op=REWRITE,
                message="No purged entry is left in this history",
                time=clock.now(),
                by=writer.actor.by,
                author=writer.actor.author,
                entries=tuple(sorted(purged)),
            )
            last = Commit(name=tip, parents=(tip,), change=change)
        else:
            last = mirror.log(tip, limit=1)[0]
        own = writer.shelf.layout
        # A vault's own config has an id that is this machine's, so it stays here.
        config = {"format": files.FORMAT} | layout_choices(own._replace(adopt=own.adopt or their_layout.adopt))
        # Whatever was left out of earlier versions, the latest is this vault's.
        contents = self._lacking(tip) | {files.CONFIG: json.dumps({"memskill": config}, indent=2).encode() + b"\n"}
        listing = theirs.foreign | {path: row for path, row in mirror.listing(tip).items() if travels(path)}
        return mirror.amend(_OUTGOING, last, listing, contents)

    def _never_shared(self, unsent: Sequence[Commit], theirs: RemoteBranch) -> Traces | None:
        """The entries that came and went before the remote ever had them. A push leaves them out of history."""
        shelf, mirror = self._writer.shelf, self._remote.mirror
        names = {name for commit in unsent if commit.change.op in ("forget", "undo") for name in commit.change.entries}
        names -= {name for commit in theirs.commits for name in commit.change.entries}
        names -= purged_ids(commit.change for commit in unsent)
        names = {name for name in names if shelf.get(name) is None}
        if not names:
            return None
        traces = purge.find_traces(shelf, names, unsent)
        # A change that was found on disk names no entries, so the remote's files are looked at too.
        tree = mirror.tree(theirs.tip) if theirs.tip else {}
        holders = {entry.path for entry in traces.versions} & tree.keys()
        blobs = mirror.blobs(tree[path] for path in holders)
        names &= {entry.id for entry in traces.versions}
        names -= {block.id for path in holders for block in MemoryFile(path, blobs[tree[path]]).blocks}
        if not names:
            return None
        shared = [entry for entry in traces.versions if entry.id not in names]
        return Traces(names, (entry for entry in traces.versions if entry.id in names), [*traces.others, *shared])

    def _lacking(self, commit: str) -> dict[str, bytes | None]:
        """The files in which a commit of the mirror differs from this vault, as they are sent."""
        history = self._writer.history
        here, there = history.tree(), self._remote.mirror.tree(commit)
        paths = [path for path in here | there if here.get(path) != there.get(path) and travels(path)]
        blobs = history.blobs(here[path] for path in paths if path in here)
        sent = {path: masks.masked(path, blobs[here[path]]) if path in here else None for path in paths}
        return {path: data for path, data in sent.items() if data is None or files.blob_id(data) != there.get(path)}


def _follow_layout(draft: Draft, theirs: Layout) -> list[Notice]:
    """Only a folder that memskill keeps for itself follows the remote. In any other, that could widen what is sent."""
    own = draft.shelf.layout
    is_ours = own.root.startswith(os.path.join(places.real(user_folders.data()), ""))
    is_alike = (theirs.notes, theirs.log) == (own.notes, own.log)
    if not is_alike and (not is_ours or draft.shelf.read(lambda index: index.totals()[0])):
        here, there = (f"{each.notes or '.'}/ and {each.log}" for each in (own, theirs))
        raise RefusedError(
            f"Nothing was changed: this vault keeps its notes and its log in {here}, and the remote's in {there}. "
            f"Rename them here and in {files.CONFIG}, or keep the two vaults apart with --name."
        )
    if not is_ours and theirs.adopt and not own.adopt:
        advice = "The remote's vault has notes outside the folders of memory. To search them: memskill init --adopt"
        return [Notice(code="not-adopted", message=advice)]
    if is_ours and (wanted := layout_choices(theirs).items() - layout_choices(own).items()):
        document = Document(files.CONFIG, draft.original(files.CONFIG) or b'{"memskill": {}}')
        text = document.text
        for key, value in sorted(wanted):
            text = jsontext.put(text, ["memskill", key], value)
        draft.put(files.CONFIG, document.encode(text))
    return []


def _put(draft: Draft, own: Tree, merged: Tree) -> dict[str, bytes | None]:
    """Put the files that the merge changed into the draft, and return them."""
    changed = {path: merged.get(path) for path in sorted({*own, *merged}) if own.get(path) != merged.get(path)}
    for path, data in changed.items():
        if path not in own and draft.original(path) not in (None, data):
            raise RefusedError(
                f"Nothing was changed: the remote has a file {path}, and the one in {draft.shelf.place.root} is not "
                "memory. Move or rename it, then sync again."
            )
        draft.put(path, data)
    return changed


def _entries(tree: Tree, log: str) -> list[Entry]:
    return [entry for path in trees.entry_paths(tree, log) for entry in MemoryFile(path, tree[path]).entries]


def _some(names: Sequence[str]) -> str:
    first = ", ".join(names[:_MOST_NAMED])
    return f"{first} and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else first


def _warnings(arrived: Sequence[Entry], masked: Sequence[str], left: Sequence[str]) -> list[Notice]:
    """`masked` are the remote's files that had a secret, and `left` those that were not taken."""
    found = []
    if masked:
        message = f"The remote has a secret in {_some(masked)}. It was masked here, but stays in the remote's history."
        found.append(Notice(code="secret", message=f"{message} Replace the secret."))
    for entry in arrived:
        if (what := orders.find(f"{entry.title}\n{entry.body}")) and not inbox.is_released(entry):
            message = f"{entry.id} by {entry.author or 'an unknown author'} is not recalled, since its text {what}."
            found.append(Notice(code="orders", message=f"{message} To let it through: memskill confirm {entry.id}"))
    if left:
        message = f"The remote has {messages.count(len(left), 'file')} that cannot be memory, such as {left[0]!a}."
        found.append(Notice(code="not-taken", message=f"{message} They were left there."))
    return found
