"""Following links between entries."""

from __future__ import annotations

from memskill.formats import links
from memskill.formats.links import targets
from memskill.search.index import ID, LINK, NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.entry import Entry
    from memskill.search.index import Index

# Two on each side hold the question that "ok" answers and what came of it.
_AROUND = ((-2, -1), (1, 2))


def locate(index: Index, target: str, source: str = "") -> int | None:
    """The number of the entry that a link in the file `source` leads to."""
    for key in links.lookups(target, source):
        if docs := index.docs(NAME, key):
            break
    else:
        return None
    if len(docs) == 1:
        return docs[0]
    named = [doc for doc in index.docs(ID, target.partition("|")[2]) if doc in docs]
    name = links.key(links.anchored(target, source)).partition("#")[0]

    def distance(doc: int) -> tuple[bool, ...]:
        path = index.path_of(doc)
        stem = links.key(path)
        return stem != name, not stem.endswith(f"/{name}"), path.rpartition("/")[0] != source.rpartition("/")[0]

    return min(named or docs, key=distance)


def resolve(index: Index, target: str, source: str = "") -> Entry | None:
    """Among namesakes, an id after `|` chooses; then the path as written, the link's own folder, and the oldest."""
    doc = locate(index, target, source)
    return None if doc is None else index.load([doc])[doc]


def linked(index: Index, entry: Entry) -> list[Entry]:
    found = (resolve(index, target, entry.path) for target in targets(entry))
    return list({other.id: other for other in found if other and other.id != entry.id}.values())


def leads_to(index: Index, target: str, entry: Entry, source: str = "") -> bool:
    found = resolve(index, target, source)
    return found is not None and found.id == entry.id


def backlinks(index: Index, entry: Entry) -> list[Entry]:
    """The entries that link to this one."""
    candidates = {other.id: other for key in index.names(entry) for other in index.by(LINK, key)}
    return [
        other
        for other in candidates.values()
        if other.id != entry.id and any(leads_to(index, each, entry, other.path) for each in targets(other))
    ]


def around(index: Index, turn: Entry) -> tuple[list[Entry], list[Entry]]:
    """The turns before one and after it, in the order in which they were said."""
    docs = index.docs(ID, turn.id)
    found = [list(index.load(index.beside(docs[0], *side)).values()) if docs else [] for side in _AROUND]
    return found[0], found[1]


def target_for(index: Index, entry: Entry) -> str:
    """What to write in a link so that it leads to this entry and not to a namesake."""
    address = links.address(entry)
    namesakes = [other for other in index.by(NAME, links.key(address)) if other.id != entry.id]
    return f"{address}|{entry.id}" if namesakes else address
