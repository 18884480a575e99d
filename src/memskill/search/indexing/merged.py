"""Having the index hold what a sync would have made of the files, where git left them half merged.

The index tells cheaply which files to look at. Mostly there are none, and then no merging is even imported.
"""

from __future__ import annotations

import json
import time

from memskill import ids, kinds, limits
from memskill.errors import RefusedError
from memskill.formats import links
from memskill.formats import listings as activity
from memskill.formats.listings import Catalog
from memskill.search.indexing.index import ID, LINK, MERGED, SUPERSEDES, Index
from memskill.storage import files, repository

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Mapping
    from typing import Any

    from memskill.storage.files import Layout
    from memskill.storage.transaction import Versions

_SHARED = """SELECT DISTINCT kind, key FROM keys AS one INDEXED BY keys_doc WHERE doc > ? AND kind IN (?, ?)
    AND EXISTS (SELECT 1 FROM keys WHERE kind = one.kind AND key = one.key AND doc != one.doc)"""


_LOGGED = "logged"


def _state(index: Index) -> dict[str, Any]:
    """`due` files and `emptied` entries wait for a look, and `doc` had the last. The rest tell what is mended."""
    state: dict[str, Any] = {"doc": 0, "read": [], "mended": [], "emptied": [], "name": ""}
    return state | (index.noted(MERGED) or {})


def _note(index: Index, state: dict[str, Any]) -> None:
    index.db.execute("REPLACE INTO noted VALUES (?, ?)", (MERGED, json.dumps(state)))


def changed(index: Index, paths: Iterable[str]) -> None:
    """Note that files changed. These of them are topic files, or look as if a merge had left them."""
    state = _state(index)
    _note(index, state | {"due": sorted({*state.get("due", []), *paths})})


def logged(index: Index, log: bytes) -> None:
    """Note what the log says was removed. Git brings a file back if the other side changed it."""
    before, taken = (index.noted(_LOGGED) or {}).get("taken", {}), activity.removal_counts(log)
    noted = {"purged": activity.purged_ids(log), "taken": taken}
    index.db.execute("REPLACE INTO noted VALUES (?, ?)", (_LOGGED, json.dumps(noted)))
    state = _state(index)
    _note(index, state | {"emptied": [*state["emptied"], *(p for p in taken if taken[p] != before.get(p))]})


def _removed(index: Index, layout: Layout, emptied: Collection[str], since: int) -> set[str]:
    """The files that have something which the log calls purged, or may have only what it calls gone."""
    noted = index.noted(_LOGGED) or {}
    docs = [doc for name in noted.get("purged", []) for doc in index.docs(ID, name)]
    for name in noted.get("taken", {}):
        held = index.docs_in(next(map(index.path_of, index.docs(ID, name)), name))
        docs += held[:1] if held and (name in emptied or min(held) > since) else []
    # The list of notes goes with its last note.
    paths = {*map(index.path_of, docs), *([activity.note_list_of(f"{layout.notes}/".lstrip("/"))] if emptied else [])}
    return paths if paths and repository.around(index.root) else set()


def _read(root: str, paths: Iterable[str]) -> dict[str, bytes]:
    found = {}
    for path in paths:
        try:
            data = files.read_memory(root, path, limits.FILE_BYTES + 1)
        except (OSError, RefusedError):
            continue
        if data is not None and len(data) <= limits.FILE_BYTES:
            found[path] = data
    return found


def _differences(before: Mapping[str, bytes], after: Mapping[str, bytes]) -> Versions:
    pairs = {path: (before.get(path), after.get(path)) for path in sorted({*before, *after})}
    return {path: pair for path, pair in pairs.items() if pair[0] != pair[1]}


def settle(index: Index, layout: Layout, deadline: float, show: Callable[[Mapping[str, bytes | None]], None]) -> bool:
    """Within the indexer's transaction. `show` indexes files as given. Return whether there was time for it all."""
    state = _state(index)
    if "due" not in state:
        return True
    due, since = set(state["due"]), 0 if state["mended"] else state["doc"]
    if state["mended"]:
        due.update(state["read"])
        show(dict.fromkeys(state["mended"]) | _read(layout.root, state["mended"]))
    removed = _removed(index, layout, state["emptied"], since)
    tree: dict[str, bytes] = {}
    shown: dict[str, bytes | None] = {}
    versions: Versions = {}
    asked: set[str] = set()
    past = None
    # What is mended may show more, such as an id that markers hid.
    while wanted := _suspects(index, layout, due, since, shown, removed) - asked:
        from memskill.merge import leftovers
        from memskill.merge.ancestry import Ancestry

        # Half of the time that is left, so that the read itself can still be done.
        past = past or Ancestry(layout.root, (time.monotonic() + deadline) / 2)
        asked |= wanted
        tree |= _read(layout.root, wanted)
        versions = _differences(tree, after := leftovers.mend(tree, layout.log, past))
        show(shown := {path: after.get(path) for path in (*shown, *versions)})
        due.update(path for path in index.blobs() if kinds.kind_of(path) == kinds.TOPIC and versions)
    state = {"doc": index.newest_doc}
    if versions:
        state |= {"read": sorted(tree), "mended": sorted(versions), "name": ids.new_id()}
    is_late = past is not None and past.is_late
    _note(index, state | {"doc": 0, "due": sorted(due)} if is_late else state)
    return not is_late


def _suspects(
    index: Index, layout: Layout, due: set[str], since: int, shown: Mapping[str, bytes | None], removed: set[str]
) -> set[str]:
    """The files that may need mending, with all that mending them needs."""
    shared = index.db.execute(_SHARED, (since, ID, SUPERSEDES)).fetchall()
    paths = removed | due.intersection(index.tangled()) | _miscounted(index, layout, due, shown)
    waiting = [doc for kind, key in shared for doc in (*index.docs(kind, key), *index.docs(ID, key))]
    waiting += [doc for path in removed for doc in index.docs_in(path)]
    seen: set[int] = set()
    while waiting := [doc for doc in waiting if doc not in seen]:
        seen.update(waiting)
        found = index.load(waiting).values()
        paths.update(entry.path for entry in found)
        paths.update(index.path_of(doc) for e in found for doc in index.docs(LINK, links.key(links.address(e))))
        waiting = [doc for entry in found for doc in index.docs(ID, entry.superseded_by)]
    paths = {path for path in paths if kinds.kind_of(path) not in (kinds.TURNS, kinds.SECTIONS)}
    return {*paths, *map(_listing, paths), layout.log} if paths else set()


def _listing(path: str) -> str:
    """The file that lists, counts or points at this one's entries."""
    folder, kind = path.rpartition("/")[0], kinds.kind_of(path)
    if kind == kinds.JOURNAL:
        return kinds.journal_of(path)
    return {kinds.TOPIC: f"{folder}/_index.json", kinds.NOTE: activity.note_list_of(path)}.get(kind, path)


def _miscounted(index: Index, layout: Layout, due: set[str], shown: Mapping[str, bytes | None]) -> set[str]:
    topics = [path for path in due if kinds.kind_of(path) == kinds.TOPIC]
    listings = set(map(_listing, topics))
    now = _read(layout.root, listings) | {path: shown[path] for path in listings if path in shown}
    counts = {path: Catalog(path, now.get(path)).counts for path in listings}
    said = {path: counts[_listing(path)].get(path.partition("/")[2]) for path in topics}
    return {path for path, count in said.items() if count is not None and count != len(index.docs_in(path))}


def versions(layout: Layout, paths: Iterable[str]) -> Versions:
    """The files that differ, as they are and as mended. The index keeps no copy, since they may hold secrets."""
    from memskill.merge import leftovers
    from memskill.merge.ancestry import Ancestry

    tree = _read(layout.root, paths)
    return _differences(tree, leftovers.mend(tree, layout.log, Ancestry(layout.root)))
