"""The link graph: the part around an entry, or the whole as far as a browser can draw it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from memskill.entry import Entry
from memskill.formats import links
from memskill.reports.upkeep import SUPERSEDES, Edge, LinkGraph
from memskill.search import graph
from memskill.search.index import ID, Index

MOST_DRAWN = 2500  # entries that a browser lays out in a few seconds
# Where each link leads from each folder. Many entries link to the same few.
_Located = dict[tuple[str, str], int | None]


def _leaving(index: Index, entry: Entry, located: _Located) -> Iterator[tuple[int | None, str, str, str]]:
    """What an entry leads to: the number of the entry, how it was named, the kind of edge and its note."""
    notes = {link.target: link.note for link in entry.links}
    for target in dict.fromkeys(links.targets(entry)):
        asked = " ".join(links.lookups(target, entry.path)), entry.path.rpartition("/")[0]
        if asked not in located:
            located[asked] = graph.locate(index, target, entry.path)
        if located[asked] is not None or not isinstance(target, links.FileLink):
            yield located[asked], target, "link", notes.get(target, "")
    for older in entry.supersedes:
        yield from ((doc, older, SUPERSEDES, "") for doc in index.docs(ID, older))


def walk(index: Index, start: Entry | None, depth: int, most: int) -> LinkGraph:
    """Along links and backlinks. With no `start`, every entry that has either."""
    located: _Located = {}
    reached, left_out = _around(index, start, depth, most, located) if start else ({}, 0)
    loaded = {} if start else index.load(index.leading_on())
    sources = [entry for entry, _ in reached.values()] if start else loaded.values()
    leads = {entry.id: list(_leaving(index, entry, located)) for entry in sources}
    loaded |= index.load({doc for each in leads.values() for doc, *_ in each if doc and doc not in loaded})
    if not start:
        reached = {loaded[doc].id: (loaded[doc], 0) for doc in index.newest_first(loaded)}
    edges: dict[tuple[str, str, str], Edge] = {}
    broken = []
    for source in reached:
        for doc, target, kind, note in leads.get(source, ()):
            if doc is None:
                broken.append((source, target))
            elif (other := loaded[doc].id) in reached and other != source:
                edges.setdefault((source, other, kind), Edge(source=source, target=other, kind=kind, note=note))
    ends = {end for edge in edges for end in edge[:2]} | {each for each, _ in broken}
    nodes = tuple(node for key, node in reached.items() if start or key in ends)
    return LinkGraph(nodes=nodes, edges=tuple(edges.values()), broken=tuple(broken), left_out=left_out)


def _around(
    index: Index, start: Entry, depth: int, most: int, located: _Located
) -> tuple[dict[str, tuple[Entry, int]], int]:
    reached, beyond, rim = {start.id: (start, 0)}, set(), [start]
    for distance in range(1, depth + 1):
        found = [
            other
            for entry in rim
            for other in (
                *index.load(doc for doc, *_ in _leaving(index, entry, located) if doc).values(),
                *graph.backlinks(index, entry),
                *index.by(ID, entry.superseded_by),
            )
        ]
        rim = []
        for other in found:
            if other.id not in reached and most and len(reached) >= most:
                beyond.add(other.id)
            elif other.id not in reached:
                reached[other.id] = (other, distance)
                rim.append(other)
        if not rim:
            break
    return reached, len(beyond)


def whole(index: Index) -> LinkGraph:
    """The best connected entries first, then the newest of the others while there is room."""
    linked = walk(index, None, 0, 0)
    links = Counter(end for edge in linked.edges for end in (edge.source, edge.target))
    nodes = {entry.id: entry for entry, _ in sorted(linked.nodes, key=lambda node: -links[node[0].id])[:MOST_DRAWN]}
    if room := MOST_DRAWN - len(nodes):
        taken = {doc for doc, entry_id in index.ids() if entry_id in nodes}
        others = [doc for doc in index.every_doc(MOST_DRAWN) if doc not in taken]
        nodes |= {entry.id: entry for entry in index.load(others[:room]).values()}
    return linked._replace(
        nodes=tuple((entry, 0) for entry in nodes.values()),
        edges=tuple(edge for edge in linked.edges if edge.source in nodes and edge.target in nodes),
        left_out=index.totals()[0] - len(nodes),
    )
