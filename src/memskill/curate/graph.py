"""The part of the link graph around an entry, and its Mermaid form."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from memskill.curate import curating
from memskill.entry import Entry, Value
from memskill.formats import links
from memskill.search import graph
from memskill.search.index import ID, Index
from memskill.write.access import Access

SUPERSEDES = "supersedes"

# Where each link leads from each folder. Many entries link to the same few.
_Located = dict[tuple[str, str], int | None]


class Edge(Value):
    source: str
    target: str
    kind: str = "link"  # or SUPERSEDES
    note: str = ""


class Walk(Value):
    nodes: tuple[tuple[Entry, int], ...]  # each with its distance from the start, nearest first
    edges: tuple[Edge, ...]
    broken: tuple[tuple[str, str], ...]  # an entry's id, and a target of its that leads to no entry
    left_out: int = 0


def _leaving(index: Index, entry: Entry, located: _Located) -> Iterator[tuple[int | None, str, str, str]]:
    """What an entry leads to: the number of the entry, how it was named, the kind of edge and its note."""
    notes = {link.target: link.note for link in entry.links}
    for target in dict.fromkeys(graph.targets(entry)):
        asked = links.anchored(target, entry.path), entry.path.rpartition("/")[0]
        if asked not in located:
            located[asked] = graph.locate(index, target, entry.path)
        yield located[asked], target, "link", notes.get(target, "")
    for older in entry.supersedes:
        yield from ((doc, older, SUPERSEDES, "") for doc in index.docs(ID, older))


def walk(index: Index, start: Entry | None, depth: int, most: int) -> Walk:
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
    return Walk(nodes=nodes, edges=tuple(edges.values()), broken=tuple(broken), left_out=left_out)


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


def _label(text: str) -> str:
    """Anything that could be Mermaid or HTML becomes an entity."""
    short = text if len(text) <= 60 else text[:59] + "…"
    return '"' + (re.sub(r"[^\w ,.:/()'+…-]", lambda m: f"#{ord(m[0])};", short) or " ") + '"'


def mermaid(found: Walk) -> list[str]:
    names = {entry.id: f"n{at}" for at, (entry, _) in enumerate(found.nodes)}
    lines = ["graph LR", *(f"  {names[entry.id]}[{_label(entry.title)}]" for entry, _ in found.nodes)]
    edges = set(found.edges)
    for edge in found.edges:
        mutual = edge._replace(source=edge.target, target=edge.source) in edges
        if not mutual or edge.source < edge.target:
            arrow = "-.->" if edge.kind == SUPERSEDES else "<-->" if mutual else "-->"
            note = SUPERSEDES if edge.kind == SUPERSEDES else edge.note
            lines.append(f"  {names[edge.source]} {arrow}{f'|{_label(note)}|' if note else ''} {names[edge.target]}")
    return lines


MOST_DRAWN = 2500  # entries that a browser lays out in a few seconds


def graph_state(access: Access) -> str:
    """Differs whenever the whole picture may."""
    shelves = access.library(access.places()[:1]).shelves
    return " ".join(shelf.place.root + shelf.read(lambda index: index.generation) for shelf in shelves)


def _others(index: Index, drawn: Collection[str]) -> Iterable[Entry]:
    """The newest entries for which there is still room."""
    taken = {doc for doc, entry_id in index.ids() if entry_id in drawn}
    return index.load(
        [doc for doc in index.every_doc(MOST_DRAWN) if doc not in taken][: MOST_DRAWN - len(drawn)]
    ).values()


def picture(access: Access, around: str = "", depth: int = 2) -> Walk:
    """The entries near one entry, or else the whole vault's: the best connected first, then the newest."""
    if around:
        return curating.graph(access, around, depth, MOST_DRAWN)
    if access.place not in access.places():
        return Walk(nodes=(), edges=(), broken=())
    # Where a folder has no vault of its own, the personal one is drawn.
    shelf = access.library([access.place]).shelves[0]
    found = shelf.read(lambda index: walk(index, None, 0, 0))
    links = Counter(end for edge in found.edges for end in (edge.source, edge.target))
    nodes = {entry.id: entry for entry, _ in sorted(found.nodes, key=lambda node: -links[node[0].id])}
    if len(nodes) < MOST_DRAWN:
        nodes |= {entry.id: entry for entry in shelf.read(lambda index: _others(index, nodes))}
    kept = dict(list(nodes.items())[:MOST_DRAWN])
    return found._replace(
        nodes=tuple((entry, 0) for entry in kept.values()),
        edges=tuple(edge for edge in found.edges if edge.source in kept and edge.target in kept),
        left_out=shelf.read(lambda index: index.totals()[0]) - len(kept),
    )
