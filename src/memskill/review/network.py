"""The graph as a whole picture: the linked entries, and the others where there is room."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable

from memskill.curate import curating
from memskill.curate.walk import Walk, walk
from memskill.entry import Entry
from memskill.search.indexing.index import Index
from memskill.write.access import Access

MOST = 2500  # entries that a browser lays out in a few seconds


def state(access: Access) -> str:
    """Differs whenever the whole picture may."""
    shelves = access.library(access.places()[:1]).shelves
    return " ".join(shelf.place.root + shelf.read(lambda index: index.generation) for shelf in shelves)


def _others(index: Index, drawn: Collection[str]) -> Iterable[Entry]:
    """The newest entries for which there is still room."""
    taken = {doc for doc, entry_id in index.ids() if entry_id in drawn}
    return index.load([doc for doc in index.every_doc(MOST) if doc not in taken][: MOST - len(drawn)]).values()


def picture(access: Access, around: str = "", depth: int = 2) -> Walk:
    """The entries near one entry, or else the whole vault's: the best connected first, then the newest."""
    if around:
        return curating.graph(access, around, depth, MOST)
    if access.place not in access.places():
        return Walk(nodes=(), edges=(), broken=())
    # Where a folder has no vault of its own, the personal one is drawn.
    shelf = access.library([access.place]).shelves[0]
    found = shelf.read(lambda index: walk(index, None, 0, 0))
    links = Counter(end for edge in found.edges for end in (edge.source, edge.target))
    nodes = {entry.id: entry for entry, _ in sorted(found.nodes, key=lambda node: -links[node[0].id])}
    if len(nodes) < MOST:
        nodes |= {entry.id: entry for entry in shelf.read(lambda index: _others(index, nodes))}
    kept = dict(list(nodes.items())[:MOST])
    return found._replace(
        nodes=tuple((entry, 0) for entry in kept.values()),
        edges=tuple(edge for edge in found.edges if edge.source in kept and edge.target in kept),
        left_out=shelf.read(lambda index: index.totals()[0]) - len(kept),
    )
