"""Offering entries to a conversation, each once for as long as the agent has it in its context."""

from __future__ import annotations

from functools import partial

from memskill import ids, results
from memskill.entry import lead
from memskill.results import Hit, Pack
from memskill.search import disagreements, library, pack, recall
from memskill.search.filters import Filter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from memskill.entry import Entry
    from memskill.search.library import Library
    from memskill.storage.contexts import Context

# Clients drop or cut a hook's output at about 10,000 characters. This leaves room for the cue and the user's line.
MOST_BYTES = 6000
# More than this at once is a search, not a reminder.
MOST_HITS = 3
AUTO_MEMORY = "auto-memory:"
WANTED = Filter(pools=("note", "procedure"))


def _mark(hit: Hit) -> str:
    """Names one wording of an entry, so that an edited entry is offered again."""
    return ids.checksum(f"{hit.entry.id}\n{hit.entry.title}\n{hit.entry.text}")


def _is_loaded(entry: Entry, user: str | None) -> bool:
    """Whether Claude Code has it from this user's auto-memory, imported unchanged or read where it lies."""
    if user is None:
        return False
    is_imported = entry.source.startswith(AUTO_MEMORY) and entry.author == user and not entry.updated
    return is_imported or (
        entry.vault.replace("\\", "/").split("/")[-3::2] == ["projects", "memory"] and "claude" in entry.vault
    )


def as_hits(entries: Iterable[Entry]) -> list[Hit]:
    """Entries that are offered for what they are, not for how well they match."""
    hits = (Hit(entry=entry, score=1.0, relevant=True, warnings=library.warnings(entry, WANTED)) for entry in entries)
    return list(filter(library.is_recallable, hits))


def offer(
    shelves: Library,
    context: Context,
    hits: Sequence[Hit],
    *,
    budget: int,
    beyond: Sequence[Hit] = (),
    links: bool = True,
) -> tuple[Pack, Context]:
    """Pack those of `hits` that are new to the conversation. `beyond` are relevant too, and only counted."""
    offered = set(context.offered)

    def is_new(hit: Hit) -> bool:
        return _mark(hit) not in offered and not _is_loaded(hit.entry, context.has_auto_memory_of)

    disagreeing = partial(disagreements.find, shelves, WANTED)
    fresh = shelves.checked([hit for hit in hits if is_new(hit)])
    # An entry that is in view may have been corrected since.
    fresh += [
        other
        for hit in hits[:MOST_HITS]
        if not is_new(hit)
        for other in disagreements.corrections(hit, disagreeing(hit))
        if is_new(other)
    ]
    if not fresh:
        return Pack(reason="offered" if hits else "no-match"), context
    more = list(filter(is_new, beyond))
    linked = [hit for hit in recall.linked(shelves, fresh, WANTED) if is_new(hit)] if links and not more else []
    packed = pack.build(
        fresh,
        shelves.checked(linked),
        recall.places(shelves),
        budget=budget,
        most_bytes=MOST_BYTES - context.spent,
        beyond=more,
        disagreeing=disagreeing,
        is_new=is_new,
    )
    return packed, context._replace(offered=(*context.offered, *map(_mark, packed.hits)))


def _title(hit: Hit) -> str:
    is_doubted = any(warning.code.startswith("file-") for warning in hit.warnings)
    return lead(hit.entry.title, 60) + " (may be out of date)" * is_doubted


def line(packed: Pack) -> str:
    """What the user is told of a pack."""
    titles = "; ".join(map(_title, packed.hits[:MOST_HITS]))
    rest = len(packed.hits) - MOST_HITS
    return results.inert(f"memskill recalled: {titles}" + (f" and {rest} more" if rest > 0 else "")) if titles else ""
