"""Taking in a remote's changes. They join history as they are, and one change merges them into the vault's files."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from itertools import takewhile

from memskill import counting, kinds
from memskill.entry import Entry
from memskill.errors import RefusedError
from memskill.formats import jsontext
from memskill.formats.document import Document
from memskill.formats.memory_file import MemoryFile
from memskill.merge import mending, trees
from memskill.merge.trees import Tree
from memskill.results import Notice, Synced
from memskill.sharing.purge import purging
from memskill.sharing.sync import arriving
from memskill.storage import commits, files, folders, layout, places, released
from memskill.storage.commits import Commit
from memskill.storage.history import INCOMING, PURGE, SYNC, unlock
from memskill.storage.layout import Layout
from memskill.text import orders
from memskill.write import unmasking
from memskill.write.change import Writer
from memskill.write.draft import Draft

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
    screen = arriving.Screen()
    unlock(history.path)
    copier = commits.Copier(mirror, history.path, arriving.travels)
    tip = copier.copy(theirs, ours, INCOMING, keep=screen.file, reword=screen.change)
    # A side that has a purge has been cleared already, and what it holds under that id now was put there on purpose.
    due = purging.purged(each.change for each in (*news(theirs, ours), *news(ours, theirs)) if each.change.op == PURGE)
    own, sides = _sides(writer, draft, base, tip, whole=bool(due))
    if told.log != writer.shelf.layout.log:
        sides[1] = {path: data for path, data in own.items() if path != writer.shelf.layout.log}
    traces = None
    if due:
        traces = purging.traces_of(writer, due, commits.read(history.path, ours[0].name, tip), _entries(sides[2], told))
        sides = [_filtered(side, traces.file) for side in sides]
    merged = mending.mend(trees.merge(*sides, log=told.log), told.log)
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
    message = f"Pulled {counting.count(len(pulled), 'change')}" + f" by {_some(authors)}" * bool(authors)
    if traces:
        purging.begin(writer, traces.ids)
    saved = writer.commit(draft, SYNC, message, outcome="updated", entries=tuple(touched))
    if traces:
        purging.complete(writer, traces)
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
    changed = commits.differences(writer.history.path, unsent, [layout.CONFIG]).values()
    return any(not new for each in changed for _, new in each.values())


def _is_list(path: str) -> bool:
    return kinds.kind_of(path) in (kinds.CATALOG, kinds.MEMORY_INDEX) or path in layout.LOGS


def _take_layout(writer: Writer, draft: Draft, told: Layout) -> list[Notice]:
    """Only a folder that memskill keeps for itself follows the remote. In any other, that could widen what is sent."""
    own = writer.shelf.layout
    is_ours = own.root.startswith(os.path.join(places.real(folders.data()), ""))
    if (told.notes, told.log) != (own.notes, own.log) and not (
        is_ours and not writer.shelf.read(lambda i: i.totals()[0])
    ):
        raise arriving.mismatch(own, told)
    if not is_ours:
        advice = "The remote's vault has notes outside the folders of memory. To search them: memskill init --adopt"
        return [Notice(code="not-adopted", message=advice)] * (told.adopt and not own.adopt)
    if wanted := dict(arriving.choices(told).items() - arriving.choices(own).items()):
        document = Document(layout.CONFIG, draft.original(layout.CONFIG) or b'{"memskill": {}}')
        text = document.text
        for key, value in sorted(wanted.items()):
            text = jsontext.put(text, ["memskill", key], value)
        draft.put(layout.CONFIG, document.encode(text))
    return []


def _sides(writer: Writer, draft: Draft, base: Commit | None, tip: str, *, whole: bool) -> tuple[Tree, list[Tree]]:
    """The files that the merge needs: ours, and then all three sides.

    All are masked, so that every machine merges the same bytes. The write path puts this one's secrets back.
    """
    history = writer.history
    was, ours, theirs = listed = [history.tree(base.name) if base else {}, history.tree(), history.tree(tip)]
    paths = [
        path
        for path in filter(arriving.travels, was | ours | theirs)
        if whole or _is_list(path) or path.endswith(kinds.JOURNAL_FILE) or len({side.get(path) for side in listed}) > 1
    ]
    found = {path: data for path in paths if path in ours and (data := draft.original(path)) is not None}
    own = {path: unmasking.masked(path, data) for path, data in found.items()}
    named = {side[path]: path for path in paths for side in (was, theirs) if path in side}
    blobs = {files.blob_id(data): own[path] for path, data in found.items()}
    read = commits.blobs(history.path, named.keys() - blobs.keys())
    blobs |= {blob: unmasking.masked(named[blob], data) for blob, data in read.items()}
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
        if (what := orders.find(f"{entry.title}\n{entry.body}")) and not released.has(entry):
            message = f"{entry.id} by {entry.author or 'an unknown author'} is not recalled, since its text {what}."
            found.append(Notice(code="orders", message=f"{message} To let it through: memskill confirm {entry.id}"))
    return found
