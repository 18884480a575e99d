"""The one write path: lock, commit external changes, edit a draft, write it whole, commit, unlock."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress

from memskill import clock, ids
from memskill.entry import Entry
from memskill.errors import BusyError, ConflictError, HistoryError, MemskillError, ReadOnlyError, RefusedError
from memskill.results import Change, Notice, Saved
from memskill.search import unmerged
from memskill.search.filters import Filter
from memskill.search.library import returned
from memskill.search.shelf import Shelf
from memskill.storage import accepted, files, git, inbox, places, transaction
from memskill.storage.history import SYNC, History
from memskill.storage.places import PURGING
from memskill.storage.transaction import Versions, locked
from memskill.text import claims, secrets
from memskill.write import derived, masks, placement, policy, recovery, rule_edits, screen
from memskill.write.draft import Draft
from memskill.write.policy import EXTERNAL, USER, Actor

BASELINE, MEND = "baseline", "mend"
_SAYING = ("write", "update", "confirm")

_NO_HISTORY = Notice(code="no-history", message="Git is not on the PATH, so this change cannot be undone.")


class Writer:
    """One actor's access to one vault."""

    def __init__(self, shelf: Shelf, actor: Actor) -> None:
        self.shelf = shelf
        self.actor = actor
        self.place = shelf.place
        self.history = History(shelf.place)
        self.has_history = git.available()
        self.change_id = ""  # set where one change is made in two vaults
        self.notices: tuple[Notice, ...] = ()  # about the entry that it was opened for, to go with its change
        self.checks: list[Callable[[], None]] = []  # each is run once, under the lock, and may refuse the change
        self.recovered: list[str] = []  # the files that were found changed on disk
        self.unindexed: list[str] = []  # the files that history holds and the index does not
        self._tree: dict[str, str] = {}

    @contextmanager
    def changing(self, wait: float = 60) -> Iterator[Draft]:
        """Hold the lock and give a draft of the vault as it is now. Nothing is written unless `commit` is called."""
        if self.place.is_read_only:
            raise ReadOnlyError(f"{self.place.root} is read-only here. Edit its files directly.")
        found = files.read_layout(self.place.root)
        if not found.is_known:
            raise ReadOnlyError(f"Nothing was changed: {files.CONFIG} {found.problems[0].message}.")
        if found.format > files.FORMAT:
            raise ReadOnlyError(
                f"This vault has format {found.format}, and this memskill knows only format {files.FORMAT}, "
                "so it is read-only. Upgrade memskill."
            )
        with suppress(ReadOnlyError):
            # An agent's sandbox may close the git directory, and the next write outside it marks the project.
            places.claim(self.place)
        places.reclaim(self.place)
        self.history = History(self.place)
        with locked(self.place, wait):
            recovery.recover(self.shelf, self.history)
            self.shelf.refresh()
            if self.has_history:
                self._commit_external()
                self._accept_earlier()
                if os.path.exists(self.place.state(PURGING)):
                    from memskill.write import purge

                    purge.resume(self.shelf, self.commit)
                    self._commit_external()
            while self.checks:
                self.checks.pop()()
            yield Draft(self.shelf)

    def _accept_earlier(self) -> None:
        """Once: the first release kept no list of the user's own rules, but history shows which they saved here."""
        if os.path.exists(mark := self.place.state(accepted.CAUGHT_UP)):
            return
        changes = [each for each in self.history.changes() if each.op in _SAYING and not (each.pulled or each.caller)]
        saved = {(entry_id, change.author) for change in changes for entry_id in change.entries}
        confirmed = self.shelf.newest(Filter(confidences=("confirmed",)), 0) if saved else []
        accepted.accept(entry for entry in confirmed if (entry.id, entry.author) in saved)
        files.write_state(mark, {}, sync=False)

    def require_history(self, what: str) -> None:
        if not self.has_history:
            raise HistoryError(f"Nothing was changed: {what} needs history, and git is not on the PATH. Install git.")

    def stamped(self, entry: Entry, confidence: str) -> Entry:
        """A new entry with its origin and its anchors, and with a default for what it lacks."""
        return entry._replace(
            id=entry.id or ids.new_id(),
            title=entry.title or claims.title(entry.text),
            date=entry.date or clock.today(),
            created=entry.created or screen.now(),
            source=entry.source or "conversation",
            author=self.actor.author,
            by=self.actor.by,
            confidence=confidence,
            anchors=placement.anchors(self.place, entry),
        )

    def unchanged(self, entry: Entry) -> Saved:
        return Saved(outcome="unchanged", entry=self._shown(entry))

    def _shown(self, entry: Entry) -> Entry:
        return returned(secrets.masked(entry))._replace(vault=self.place.root)

    def _commit_external(self) -> None:
        if not self.history.exists:
            self.history.create()
        self._tree = self.history.tree()
        on_disk = self.shelf.read(lambda index: index.blobs())
        contents: dict[str, bytes | None] = {}
        # A file that a change wrote stays in history though it holds no entry, as a project's README does.
        for path in self._tree | on_disk:
            differs = self._tree.get(path) != on_disk.get(path) != ""
            # An ignored file stays as history last had it, so sync neither removes it elsewhere nor sends more of it.
            if differs and not path.startswith(self.shelf.unreadable) and not self.shelf.ignores(path):
                try:
                    contents[path] = files.read_memory(self.place.root, path)
                except (RefusedError, IsADirectoryError):
                    contents[path] = None
                except OSError:
                    # What cannot be read has not been deleted.
                    continue
        self._record_external(contents)
        unindexed = (path for path, blob in self._tree.items() if blob and path not in on_disk)
        self.unindexed = sorted(path for path in unindexed if not self.shelf.ignores(path))

    def _differs(self, path: str, data: bytes | None) -> bool:
        return self._tree.get(path, "") != ("" if data is None else files.blob_id(data))

    def _record_external(self, contents: Mapping[str, bytes | None]) -> None:
        changed = sorted(path for path, data in contents.items() if self._differs(path, data))
        if not changed:
            return
        names = ", ".join(changed[:3]) + (f" and {len(changed) - 3} more" if len(changed) > 3 else "")
        op, message = (EXTERNAL, f"Changed on disk: {names}") if self._tree else (BASELINE, f"Found on disk: {names}")
        self.history.commit(recovery.external(message, op), {path: contents[path] for path in changed})
        self._tree |= {path: "" if data is None else files.blob_id(data) for path, data in contents.items()}
        self.recovered += changed

    def mend(self, writing: Collection[str] | None = None) -> Saved | None:
        """Under the lock, store what reads already make of the files that git left half merged."""
        draft = recovery.mending_draft(self.shelf, writing)
        if draft is None:
            return None
        self._tree = self.history.tree() if self.has_history else {}
        message, entries = recovery.mending_message(draft), recovery.mended_entries(draft)
        saved = self.commit(draft, MEND, message, outcome="updated", entries=entries)
        self._tree = self.history.tree() if self.has_history else {}
        return saved

    def commit(
        self,
        draft: Draft,
        op: str,
        message: str,
        *,
        outcome: str,
        entry: Entry | None = None,
        undoes: str = "",
        entries: tuple[str, ...] = (),
    ) -> Saved:
        """Write a draft with all that follows from it, as one change. `entries` are by default those that differ."""
        notices = [*self.notices, *derived.follow(draft)]
        message = secrets.mask(message)
        # A sync brings the lines of the changes that it pulls. One of its own would need another sync, without end.
        if op not in (SYNC, MEND):
            derived.log(draft, self.history if self.has_history else None, op, message)
        versions, displaced = _screened(draft, op)
        if op != MEND:
            # The draft was made from the files as mended.
            self.mend(versions)
        change = Change(
            id=self.change_id or ids.new_id(ids.CHANGE),
            op=op,
            message=message,
            time=clock.now(),
            by=self.actor.by,
            author=self.actor.author,
            caller=self.actor.caller,
            entries=entries or tuple(each.id for old, new in draft.touched() if (each := new or old)),
            undoes=undoes,
        )
        notices += [masks.warning(path, change.id) for path in displaced]
        try:
            rule_edits.edited(draft.rule_edits)
            self._write(change, versions)
            if draft.rule_edits:
                rule_edits.write(self.place, change.id, draft.rule_edits)
        finally:
            # What cannot be merged now stays noted for the next command.
            with suppress(MemskillError):
                notices += recovery.merge_displaced(self.shelf, self.history)
        with suppress(MemskillError):
            # The change is safe by now, and the next read or write does both again.
            self.shelf.refresh()
            places.mark_owner(self.place, self.shelf.layout.id)
            if op not in (SYNC, MEND):
                derived.note_checked(draft)
                _keep_accepted(draft, op)
                unmerged.note(self.place, draft.touched(), draft.given[self.shelf.layout.log] or b"")
            notices += self.shelf.written()
        stored = self._shown(draft.find(entry.id) or entry) if entry else None
        if self.actor.by == USER and outcome in ("created", "merged") and stored and stored.confidence == "confirmed":
            screen.release(self.place.root, stored)
        if not self.has_history:
            return Saved(outcome=outcome, entry=stored, message=message, warnings=(*notices, _NO_HISTORY))
        return Saved(outcome=outcome, entry=stored, message=message, change=change.id, warnings=tuple(notices))

    def take_in(self, entry: Entry, message: str, replaced: tuple[str, ...] = ()) -> Saved:
        """Record an entry of another vault with its id and origin. Its links lead nowhere here, so they stay behind."""
        with self.changing() as draft:
            if existing := draft.find(entry.id):
                raise ConflictError(
                    f"{self.place.root} already has {entry.id}, in {existing.path}. Forget one of them."
                )
            new = placement.portable(entry)._replace(links=(), supersedes=replaced, superseded_by="")
            if self.place.kind == "project":
                # Others get the entry, and not the sentence or the conversation that it came from.
                if not policy.is_text(new.quote, new.text):
                    new = inbox.set_quote_aside(new)
                new = new._replace(branch="", anchors=new.anchors or placement.anchors(self.place, new))
            else:
                draft.brought += [entry.title, entry.body]
            new = placement.add(draft, placement.route(draft, new, entry.category), [])
            return self.commit(draft, "move", f'{message}: "{new.title}" ({new.id})', outcome="updated", entry=new)

    def _write(self, change: Change, versions: Versions) -> None:
        if self.has_history:
            # A hand edit made since the lock was taken must not become part of this change.
            self._record_external({path: before for path, (before, _) in versions.items()})
        transaction.apply(self.place, change, versions)
        try:
            if self.has_history:
                self.history.commit(change, {path: after for path, (_, after) in versions.items()})
        except HistoryError:
            transaction.take_back(self.place, versions)
            raise
        transaction.finish(self.place, versions)


def _keep_accepted(draft: Draft, op: str) -> None:
    """A rule stays the user's when it moves, or when its paths and links follow what was renamed."""
    pairs = [(old, new) for old, new in draft.touched() if old and new]
    reworded = [(old, new) for old, new in pairs if (old.title, old.body) != (new.title, new.body)]
    kept = [(old, new) for old, new in reworded if op == "move" or old.confidence == new.confidence == "confirmed"]
    if kept and op != "undo":
        before = accepted.Accepted()
        accepted.accept(secrets.masked(new) for old, new in kept if secrets.masked(old) in before)


def _screened(draft: Draft, op: str) -> tuple[Versions, list[str]]:
    """What to write, with the files' own secrets where the draft has their masks; and where a pull displaces one."""
    versions: Versions = draft.versions()
    unmatched: list[str] = []
    if op == MEND:
        return versions, unmatched
    if any(secrets.has_mask(after) for _, after in versions.values()):
        versions, unmatched = masks.files(versions)
        versions = {path: (before, after) for path, (before, after) in versions.items() if before != after}
    # Refusing another machine's edit would stop every sync from now on.
    if op != SYNC:
        if unmatched:
            raise masks.refusal(unmatched[0])
        screen.refuse_overgrown(versions)
    # An undo writes only what the files once held.
    if op != "undo":
        screen.refuse_new_secrets(versions, draft.brought)
    return versions, unmatched


def finish_interrupted(shelf: Shelf) -> None:
    """Before a read. If the lock is held, the change is not interrupted but under way."""
    with suppress(BusyError, ConflictError, ReadOnlyError, HistoryError, OSError), locked(shelf.place, 0):
        recovery.recover(shelf, History(shelf.place))
