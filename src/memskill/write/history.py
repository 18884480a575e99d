"""What happened to the vaults in reach, and taking it back."""

from __future__ import annotations

from collections import Counter

from memskill import ids
from memskill.errors import ConflictError, MemskillError, NotFoundError
from memskill.formats import listings
from memskill.results import Change, Notice, Saved
from memskill.search import unmerged
from memskill.storage import files, places, usage
from memskill.storage.history import History
from memskill.storage.places import Place
from memskill.write import proposals, undo
from memskill.write.access import Access
from memskill.write.change import Writer


class ChangeLog:
    """The histories of all vaults in reach, as one. Every list is newest first."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def _by_vault(self, limit: int = 0) -> dict[Place, list[Change]]:
        found = {}
        for shelf in self._access.library().shelves:
            if not shelf.place.is_read_only:
                places.reclaim(shelf.place)
                found[shelf.place] = History(shelf.place).changes(limit)
        return found

    def changes(self, limit: int = 0) -> list[Change]:
        if token := self._access.token:
            # The message of another caller's change may name an entry that is out of scope.
            return [each for each in History(self._access.place).changes() if each.caller == token.caller][
                : limit or None
            ]
        # Of a change in two vaults, the first vault's part is the one that its log has.
        found = {change.id: change for listed in reversed(self._by_vault(limit).values()) for change in listed}
        return sorted(found.values(), key=lambda change: change.time, reverse=True)[: limit or None]

    def logged(self) -> list[Change]:
        """The changes, with the lines of `log.md` that another tool or another machine wrote."""
        root, changes = self._access.place.root, self.changes()
        name = files.read_layout(root).log
        try:
            lines = listings.read_log(name, files.read_memory(root, name) or b"")
        except (OSError, MemskillError):
            return changes
        ours = Counter((change.op, change.message) for change in changes)
        blanked = {(op, listings.without_any_name(message)) for op, message in ours}
        for day, op, message in reversed(lines):
            ours[op, message] -= 1
            is_reworded = listings.WITHDRAWN in message and (op, listings.without_any_name(message)) in blanked
            if ours[op, message] < 0 and not is_reworded:
                changes.append(Change(id="", op=op, message=message, time=day, by="external"))
        return sorted(changes, key=lambda change: change.time, reverse=True)

    def recalls(self) -> list[Change]:
        return usage.latest_reads(self._access.place)

    def undo(self, change_id: str | None, quote: str = "") -> Saved:
        """By default, the latest write. A move from one vault to another is one change in two histories."""
        if self._access.token:
            return self._undo_own(change_id)
        histories = self._by_vault()
        if not change_id:
            standing = [change for change in map(undo.latest, histories.values()) if change]
            if not standing:
                raise NotFoundError(undo.NOTHING)
            change_id = max(standing, key=lambda change: change.time).id
        parts = [(change, place) for place, listed in histories.items() for change in listed if change.id == change_id]
        # The last part first: it brings the entry back before the other takes it away.
        parts.sort(key=lambda part: part[0].time, reverse=True)
        holders = [place for change, place in parts if not change.undone]
        if not holders:
            # Its vault refuses, and says why.
            holders = [parts[0][1] if parts else self._access.place]
        done, undo_id = [], ids.new_id(ids.CHANGE)
        for writer in map(self._access.writer, holders):
            writer.change_id = undo_id
            done.append(undo.undo(writer, change_id, quote))
        if len(parts) == 1:
            done += self._undo_unmerged(writer, parts[0][0], undo_id)
        warnings = [warning for each in done for warning in each.warnings]
        for place in histories:
            for proposal in proposals.follow_undo(place, change_id, undo_id):
                warnings.append(Notice(code="waits-again", message=f"Its proposal {proposal.id} is back in the inbox."))
        return done[0]._replace(warnings=tuple(warnings))

    def _undo_unmerged(self, undone_by: Writer, change: Change, undo_id: str) -> list[Saved]:
        """What git took away is recalled from a copy, which the undo in the vault does not reach.

        The copy passes through the private vault, so that its history can bring the entry back.
        """
        access, done = self._access, []
        shelf = access.library().shelves[-1]
        if shelf.place != undone_by.place.unmerged:
            return []
        for saved in undo.worded(undone_by.history.versions(change)):
            if copy := next(filter(None, map(shelf.get, unmerged.served_ids(saved))), None):
                if copy.text not in (saved.text, saved.body):
                    message = f"You still recall it as you later worded it. To end that: memskill forget {copy.id}"
                    done.append(Saved(outcome="unchanged", warnings=(Notice(code="unmerged", message=message),)))
                    continue
                writer, kept = access.keep_unmerged(copy.id)
                writer.change_id = undo_id
                done.append(undo.undo(writer, kept.change or ""))
        return done

    def _undo_own(self, change_id: str | None) -> Saved:
        """For a caller of `serve`, to whom no word of the user's opens another caller's change."""
        access = self._access
        actor, own = access.writer(access.place).actor, self.changes()
        chosen = next((each for each in own if each.id == change_id), None) if change_id else undo.latest(own)
        if chosen is None:
            what = f"change {change_id}" if change_id else "change to undo"
            raise NotFoundError(f"You made no {what}. See your log.")
        try:
            # What the caller did was checked then, and the links that followed it in other scopes go back too.
            with access.scoped.whole():
                return undo.undo(Writer(access.scoped, actor), chosen.id)
        except ConflictError:
            raise ConflictError(
                f"Cannot undo {chosen.id}: a later change is in the way. If it is yours, undo it first. "
                "Otherwise edit or forget the entry."
            ) from None
