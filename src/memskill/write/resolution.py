"""The user's answer to a conflict: take the version that lost, drop it, or keep both."""

from __future__ import annotations

from memskill import clock, kinds
from memskill.entry import Entry
from memskill.formats.memory_file import read_lines, revised_lines
from memskill.results import Proposal, Saved
from memskill.search import conflicts
from memskill.write import placement, policy, proposals
from memskill.write.change import Writer
from memskill.write.draft import Draft


def _copy(draft: Draft, copy_id: str) -> Entry:
    found = draft.find(copy_id)
    if found is None or not found.conflict_with:
        raise proposals.not_waiting(copy_id)
    return found


def _remove(draft: Draft, copy: Entry) -> None:
    """A successor that lost may have replaced entries of its own side. They lead to the winner from now on."""
    draft.remove(copy)
    for older in filter(None, map(draft.find, copy.supersedes)):
        if older.superseded_by == copy.id:
            draft.update(older._replace(superseded_by=copy.conflict_with))


def take(writer: Writer, copy_id: str, quote: str, *, keep_both: bool) -> Saved:
    policy.require_word(writer.actor, quote, f"memskill inbox approve {copy_id}")
    writer.require_history("settling a conflict")
    with writer.changing() as draft:
        copy = _copy(draft, copy_id)
        winner = None if keep_both else draft.find(copy.conflict_with)
        lines = draft.file(copy.path).lines_of(copy.id)
        was = read_lines(copy.path, lines)._replace(id=copy.id)
        new = was._replace(conflict_with="", updated=clock.today())
        if winner is None:
            draft.file(copy.path).rewrite(copy.id, revised_lines(copy.path, lines, was, new))
        else:
            _remove(draft, copy)
            # Its place among other entries stays the winner's.
            kept = ("id", "path", "aliases", "links", "status", "superseded_by", "supersedes", "valid_to")
            new = new._replace(**{name: getattr(winner, name) for name in kept})
            if kinds.kind_of(copy.path) == kinds.kind_of(winner.path):
                draft.file(winner.path).rewrite(winner.id, revised_lines(copy.path, lines, was, new))
            else:
                draft.update(placement.portable(new)._replace(type=winner.type, skill=winner.skill))
        message = f'{"Took" if winner else "Kept"} the other version in {new.path}: "{new.title}"'
        return writer.commit(draft, "update", message, outcome="updated", entry=new)


def drop(writer: Writer, copy_id: str) -> Proposal:
    writer.require_history("settling a conflict")
    with writer.changing() as draft:
        copy = _copy(draft, copy_id)
        dropped = conflicts.proposal(writer.shelf, copy)
        _remove(draft, copy)
        writer.commit(
            draft, "forget", f'Dropped the other version from {copy.path}: "{copy.title}"', outcome="forgotten"
        )
        return dropped
