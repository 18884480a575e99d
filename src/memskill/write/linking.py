"""Writing links on both of their ends."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

from memskill import kinds
from memskill.entry import Entry, Link
from memskill.errors import FormatError
from memskill.formats import links
from memskill.formats.memory_file import MemoryFile
from memskill.search import graph
from memskill.text import secrets
from memskill.text.keywords import keywords
from memskill.write.draft import Draft

# Past this, an entry is linked only on request, so that none grows into a hub.
_MOST_AUTOMATIC = 8
_ALSO_ABOUT = "related: also about "


def _others(draft: Draft, source: Entry, target: Entry) -> tuple[Link, ...]:
    return draft.shelf.read(
        lambda index: tuple(k for k in source.links if not graph.leads_to(index, k.target, target, source.path))
    )


def connect(draft: Draft, source_id: str, target: Entry, note: str) -> None:
    """List a link in one entry. A link that is there already only takes the new note."""
    source = draft.get(source_id)
    others = _others(draft, source, target)
    link = Link(target=draft.shelf.read(lambda index: graph.target_for(index, target)), note=note)
    if link not in source.links and (note or others == source.links):
        draft.update(source._replace(links=(*others, link)))


def disconnect(draft: Draft, source_id: str, target: Entry) -> None:
    source = draft.get(source_id)
    if (others := _others(draft, source, target)) != source.links:
        draft.update(source._replace(links=others))


def rewrite(draft: Draft, source: Entry, change: Callable[[str], str]) -> None:
    """Pass the target of each link in an entry through `change`, and leave every other byte."""
    file = draft.file(source.path)
    block = file.find(source.id)
    if block and not block.conflict:
        if (lines := links.retarget(block.lines, change)) != block.lines:
            file.rewrite(source.id, lines)
    elif not file.blocks and file.exists:
        # A file with no entries of its own, such as MEMORY.md, still has links.
        file.document.splice(0, len(file.document.lines), links.retarget(file.document.lines, change))
        draft.files[source.path] = MemoryFile(source.path, file.encode())


def redirect(draft: Draft, old: Entry, new: Entry, sources: Iterable[Entry]) -> None:
    """Point the links to `old` that these entries hold at `new`: the same entry under a new name, or another."""
    read = draft.shelf.read
    address = read(lambda index: graph.target_for(index, new))
    # A note keeps its file's name when its title changes, so only the links by title have to follow.
    by_title_only = old.id == new.id and links.address(old) == links.address(new)

    def renamed(source: Entry, target: str) -> str:
        if by_title_only and (links.title_key(target) != links.title_key(old.title) or _names_file(target, old)):
            return target
        if not read(lambda index: graph.leads_to(index, target, old, source.path)):
            return target
        name, bar, shown = target.partition("|")
        heading = name.removesuffix("\\").partition("#")[2] if old.id == new.id and _both_notes(old, new) else ""
        kept = "\\" * name.endswith("\\") + bar + shown if shown not in ("", old.id) else ""
        return address if "|" in address else address + (f"#{heading}" if heading else "") + kept

    for source in sources:
        rewrite(draft, draft.find(source.id) or source, partial(renamed, source))


def _names_file(target: str, entry: Entry) -> bool:
    return links.key(target).partition("#")[0] in links.keys(entry)


def _both_notes(first: Entry, second: Entry) -> bool:
    return kinds.kind_of(first.path) == kinds.kind_of(second.path) == kinds.NOTE


def connect_close(draft: Draft, entry: Entry, close: Sequence[Entry]) -> None:
    """Link a new entry with those that are close to it. An adopted note is pointed at, but not edited unasked."""
    for other in close:
        if len(other.links) >= _MOST_AUTOMATIC or other.namespace != entry.namespace or not draft.find(other.id):
            continue
        connect(draft, entry.id, other, why(entry, other))
        if not draft.shelf.layout.adopts(other.path):
            try:
                connect(draft, other.id, entry, why(other, entry))
            except FormatError:
                continue


def why(source: Entry, target: Entry) -> str:
    """A note's list of connections says how each relates. mem-skill's `Related` holds bare links."""
    if kinds.kind_of(source.path) != kinds.NOTE:
        return ""
    ours, theirs = (keywords(secrets.mask(f"{each.title}\n{each.text}"), 50) for each in (source, target))
    shared = [word for word in ours if word in theirs]
    return _ALSO_ABOUT + ", ".join(shared[:3]) if shared else "related: on a similar subject"


def reword(draft: Draft, entry: Entry, withdrawn: Collection[str]) -> None:
    """Say anew why an edited entry and another are linked, where we said it with words that it no longer has."""

    def is_stale(link: Link) -> bool:
        said = link.note.removeprefix(_ALSO_ABOUT).split(", ") if link.note.startswith(_ALSO_ABOUT) else []
        return any(word in withdrawn for word in said)

    near = draft.shelf.read(lambda index: [*graph.linked(index, entry), *graph.backlinks(index, entry)])
    for other_id in dict.fromkeys(other.id for other in near):
        for ends in ((entry.id, other_id), (other_id, entry.id)):
            source, target = map(draft.find, ends)
            if source and target and source.status != "conflict" and source.path not in draft.restored:
                others = _others(draft, source, target)
                note = why(source, target)
                renewed = tuple(k._replace(note=note) if k not in others and is_stale(k) else k for k in source.links)
                if renewed != source.links:
                    draft.update(source._replace(links=renewed))
