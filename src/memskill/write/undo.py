"""Taking back one change and keeping all the others."""

from __future__ import annotations

from memskill import kinds
from memskill.entry import Entry
from memskill.errors import ConflictError, NotFoundError, RefusedError
from memskill.formats.memory_file import MemoryFile
from memskill.kinds import PURGED_MARK
from memskill.merge.entries import ClashError, edits
from memskill.results import Change, Notice, Saved
from memskill.storage.history import PURGE, SYNC, History, purged_ids
from memskill.storage.transaction import Versions
from memskill.text import secrets
from memskill.write import policy, rule_edits
from memskill.write.change import BASELINE, MEND, Writer
from memskill.write.draft import Draft
from memskill.write.policy import AGENT, EXTERNAL
from memskill.write.replay import replay

NOTHING = "There is nothing to undo. `memskill log` shows the changes, hand edits included."
_SETTING_UP = ("init", BASELINE)
# Each of these may hold the work of many people, so no message sends the user to undo one.
_GATHERED = (EXTERNAL, SYNC, MEND)
_MOST_NAMED = 20


def latest(changes: list[Change]) -> Change | None:
    """What a bare `undo` takes back. Repeating it walks backwards through the writes."""
    skipped, gone = (*_SETTING_UP, EXTERNAL, MEND, SYNC, PURGE, "undo", "read"), purged_ids(changes)
    for change in changes:
        is_purged = PURGED_MARK in change.message or (change.entries and gone.issuperset(change.entries))
        if not (change.op in skipped or change.undone or change.pulled or is_purged):
            return change
    return None


def undo(writer: Writer, change_id: str, quote: str = "") -> Saved:
    writer.require_history("undo")
    with writer.changing() as draft:
        changes = writer.history.changes()
        change = _undoable(changes, change_id)
        _require_own(writer, change, quote)
        versions = writer.history.versions(change)
        versions.pop(writer.shelf.layout.log, None)
        is_gone = PURGED_MARK in change.message or not purged_ids(changes).isdisjoint(change.entries)
        if change.op == PURGE or (is_gone and not any(kinds.kind_of(path) in kinds.ENTRY_KINDS for path in versions)):
            raise RefusedError(f"{change.id} cannot be undone: its entry was purged, and that is final.")
        later = changes[: changes.index(change)]
        try:
            replay(draft, {path: (after, before) for path, (before, after) in versions.items()})
            if change.op == EXTERNAL:
                _require_whole(versions, draft.restored)
        except ClashError as clash:
            raise ConflictError(_in_the_way(writer.history, change, later, clash)) from None
        draft.rule_edits = rule_edits.reversed_of(writer.place, change.id)
        what = change.message.partition(": ")[2] if change.undoes else change.message
        message = f"{'Redid' if change.message.startswith('Undid') else 'Undid'} {change.undoes or change.id}: {what}"
        notices = _taken_back(draft) if change.op in _GATHERED or change.pulled else ()
        saved = writer.commit(draft, "undo", message, outcome="undone", undoes=change.id)
        return saved._replace(warnings=(*notices, *saved.warnings))


def _taken_back(draft: Draft) -> tuple[Notice, ...]:
    """Whose entries an undo changes. The message of a pull names only files, and only three of those."""
    lines, authors = [], []
    for now, then in draft.touched():
        if (entry := now or then) and not (now and then and not edits(now, then)):
            did = "Changed back" if now and then else "Removed" if now else "Brought back"
            by = f", by {entry.author}" if entry.author else ""
            lines.append(f'{did} "{entry.title}" ({entry.id}){by}.')
            authors.append(entry.author)
    if more := len(lines[_MOST_NAMED:]):
        names = ", ".join(sorted(set(authors[_MOST_NAMED:]) - {""}))
        lines[_MOST_NAMED:] = [f"And {more} more{f', by {names}' if names else ''}."]
    return (Notice(code="taken-back", message=secrets.mask("\n".join(lines))),) if lines else ()


def _require_own(writer: Writer, change: Change, quote: str) -> None:
    """An agent may take back its own change. Under `ask`, any other needs the user's word."""
    is_own = change.by == AGENT and change.op != SYNC and not change.pulled
    if not is_own and policy.holds(writer.actor, quote, ("undo", "revert", "redo")):
        raise RefusedError(
            f"Nothing was changed: {change.id} ({change.message}) is not an agent's change. Ask the user whether to "
            f"undo it, and pass their answer as the quote; or ask them to run `memskill undo {change.id}`."
        )


def _undoable(changes: list[Change], change_id: str) -> Change:
    change = next((each for each in changes if each.id == change_id), None)
    made = next((each for each in changes if change_id in each.entries and each.op not in _GATHERED), None)
    if change is None and made:
        raise NotFoundError(f"{change_id} is an entry, not a change. To take back its latest: memskill undo {made.id}")
    if change is None:
        raise NotFoundError(f"There is no change {change_id}. See the ids with `memskill log`.")
    if change.op in _SETTING_UP:
        raise RefusedError(f"{change_id} is where this vault's history starts. To start afresh, delete its folders.")
    if change.undone:
        by = next(each.id for each in changes if each.undoes == change_id and not each.undone)
        raise RefusedError(f"{change_id} was already undone. To bring it back, run `memskill undo {by}`.")
    return change


def _require_whole(versions: Versions, restored: set[str]) -> None:
    """A hand edit can change text outside any entry, which can be taken back only if the file is as it left it."""
    for path, pair in versions.items():
        if path not in restored and kinds.kind_of(path) != kinds.CATALOG:
            before, after = (_outside_entries(MemoryFile(path, data)) for data in pair)
            if before != after:
                raise ClashError(path)


def _outside_entries(file: MemoryFile) -> list[str]:
    inside = {n for block in file.blocks for n in range(block.start, block.end)}
    return [line for n, line in enumerate(file.document.lines) if n not in inside and line.strip()]


def _in_the_way(history: History, change: Change, later: list[Change], clash: ClashError) -> str:
    subject = f'"{secrets.masked(clash.entry).title}"' if clash.entry else clash.path
    standing = (other for other in later if not other.undone and other.undoes not in {each.id for each in later})
    other = next((other for other in standing if _causes(history, other, clash)), None)
    if other is None:
        return f"Cannot undo {change.id}: {subject} has changed since. See how with `memskill log`."
    if other.op in _GATHERED:
        return (
            f"Cannot undo {change.id}: change {other.id} (a pull, a checkout or an edit by hand) is in the way, and it "
            f"may hold other work too. {_instead(history.versions(other), subject, clash)}"
        )
    by = f", by {other.author}" if other.pulled and other.author else ""
    return (
        f"Cannot undo {change.id}: change {other.id} ({other.message}{by}) is in the way, as it changed {subject} "
        f"later. Run `memskill undo {other.id}` first."
    )


def _instead(versions: Versions, subject: str, clash: ClashError) -> str:
    """What such a change did to the one entry, and how to change that entry alone."""
    if clash.entry is None:
        return f"It changed {subject}. Edit that file instead."
    name = clash.entry.id
    before, after = (_version(versions, side, name) for side in (0, 1))
    if after is None:
        return f"It took {subject} out of this vault. If you still recall it, edit or forget {name} instead."
    by = f" by {secrets.mask(after.author)}" if after.author and before and after.author != before.author else ""
    advice = f"To change this entry alone, run `memskill edit {name}` or `memskill forget {name}`."
    return f"In it, {subject} was changed{by}. {advice}"


def _causes(history: History, change: Change, clash: ClashError) -> bool:
    if clash.entry and change.by != EXTERNAL and clash.entry.id not in change.entries:
        return False
    versions = history.versions(change)
    if clash.entry is None:
        return clash.path in versions
    before, after = (_version(versions, side, clash.entry.id) for side in (0, 1))
    if before is None or after is None:
        return before is not after
    return any(getattr(before, field) != getattr(after, field) for field in clash.fields)


def worded(versions: Versions) -> list[Entry]:
    """The entries that a change added or gave a new text."""
    paths = [path for path in versions if kinds.kind_of(path) in kinds.ENTRY_KINDS]
    before, after = ([each for path in paths for each in MemoryFile(path, versions[path][n]).entries] for n in (0, 1))
    known = {(entry.id, entry.text) for entry in before}
    return [entry for entry in after if (entry.id, entry.text) not in known]


def _version(versions: Versions, side: int, entry_id: str) -> Entry | None:
    for path, pair in versions.items():
        if kinds.kind_of(path) in kinds.ENTRY_KINDS and (block := MemoryFile(path, pair[side]).find(entry_id)):
            return block.entry
    return None
