"""Following links between entries."""

from __future__ import annotations

from memskill.formats import links
from memskill.search.indexing.index import ID, LINK, NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.entry import Entry
    from memskill.search.indexing.index import Index


def resolve(index: Index, target: str) -> Entry | None:
    """The entry that a link leads to. Among namesakes, an id after `|` chooses, and otherwise the oldest."""
    chosen = target.partition("|")[2]
    for key in links.lookups(target):
        if docs := index.docs(NAME, key):
            named = [doc for doc in index.docs(ID, chosen) if doc in docs] if chosen else []
            return next(iter(index.load((named or docs)[:1]).values()))
    return None


def targets(entry: Entry) -> list[str]:
    """The targets of an entry's listed links, then of those in its text."""
    return [*(link.target for link in entry.links), *links.inline(f"{entry.text}\n{entry.details}")]


def linked(index: Index, entry: Entry) -> list[Entry]:
    found = (resolve(index, target) for target in targets(entry))
    return list({other.id: other for other in found if other and other.id != entry.id}.values())


def leads_to(index: Index, target: str, entry: Entry) -> bool:
    found = resolve(index, target)
    return found is not None and found.id == entry.id


def backlinks(index: Index, entry: Entry) -> list[Entry]:
    """The entries that link to this one."""
    candidates = {other.id: other for key in index.names(entry) for other in index.by(LINK, key)}
    return [other for other in candidates.values() if any(leads_to(index, each, entry) for each in targets(other))]


def target_for(index: Index, entry: Entry) -> str:
    """What to write in a link so that it leads to this entry and not to a namesake."""
    address = links.address(entry)
    namesakes = [other for other in index.by(NAME, links.key(address)) if other.id != entry.id]
    return f"{address}|{entry.id}" if namesakes else address
