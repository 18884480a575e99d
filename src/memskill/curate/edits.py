"""The edits that lint, consolidate and ingest make to a draft. None deletes: an entry is superseded or archived."""

from __future__ import annotations

from collections.abc import Sequence

from memskill import clock, ids, kinds
from memskill.entry import Entry, Link, weaker
from memskill.errors import ConflictError
from memskill.formats import topic
from memskill.search import graph
from memskill.text import sameness
from memskill.text.claims import statements
from memskill.write import derived, placement, screen
from memskill.write.change import Writer
from memskill.write.draft import Draft


def in_draft(draft: Draft, entry: Entry) -> Entry:
    """An entry as the draft has it now. An earlier step of the same change may have closed it."""
    block = draft.file(entry.path).find(entry.id)
    if block is None:
        raise ConflictError(f'"{entry.title}" is not an entry of its own in {entry.path} any more')
    return block.entry


def _active(draft: Draft, entry: Entry) -> Entry:
    if (found := in_draft(draft, entry)).status != "active":
        raise ConflictError(f'"{entry.title}" is {found.status} by now')
    return found


def supersede(draft: Draft, kept: Entry, closed: Entry) -> None:
    kept, closed = _active(draft, kept), _active(draft, closed)
    draft.update(closed._replace(status="superseded", valid_to=screen.now(), superseded_by=kept.id))
    draft.update(kept._replace(supersedes=(*kept.supersedes, closed.id)))


def merge(draft: Draft, kept: Entry, merged: Entry, *, with_text: bool) -> None:
    """`kept` takes the other's id as an alias, its tags, files and links, and `with_text` what only it says."""
    supersede(draft, kept, merged)
    kept, merged = in_draft(draft, kept), in_draft(draft, merged)
    new = placement.with_labels(kept, merged)._replace(
        aliases=tuple(dict.fromkeys((*kept.aliases, merged.id, *merged.aliases))),
        links=(*kept.links, *merged.links),
    )
    if with_text and (text := joined(kept, merged)) != kept.text:
        new = new._replace(text=text, updated=clock.today(), confidence=weaker(kept.confidence, merged.confidence))
    draft.update(new._replace(links=_distinct(draft, new, {kept.id, *new.aliases})))
    for source in _sources(draft, merged):
        draft.redirect(merged, kept, [source])
        block = draft.file(source.path).find(source.id)
        if block and not block.conflict and (left := _distinct(draft, block.entry, {source.id})) != block.entry.links:
            draft.update(block.entry._replace(links=left))


def _sources(draft: Draft, merged: Entry) -> list[Entry]:
    """What links to an entry in the draft. The index does not know of the merges that came before this one."""
    former = filter(None, map(draft.shelf.get, merged.aliases))
    found = draft.shelf.read(lambda index: [s for each in (merged, *former) for s in graph.backlinks(index, each)])
    for source in found:
        block = draft.file(source.path).find(source.id)
        heir = draft.shelf.get(block.entry.superseded_by) if block and block.entry.superseded_by else None
        if heir and heir not in found:
            found.append(heir)
    return list({source.id: source for source in found if source.id != merged.id}.values())


def _distinct(draft: Draft, entry: Entry, itself: set[str]) -> tuple[Link, ...]:
    """An entry's links, one to each target and none to itself."""
    found: dict[str, Link] = {}
    for link in entry.links:
        target = draft.shelf.read(lambda index: graph.resolve(index, link.target, entry.path))  # noqa: B023
        found.setdefault(target.id if target else link.target, link)
    return tuple(link for target, link in found.items() if target not in itself)


def joined(kept: Entry, merged: Entry) -> str:
    """The text of `kept`, then the bullets or paragraphs of `merged` that add to it."""
    known = statements(kept.text)

    def adds(part: str) -> bool:
        if "```" in part or "~~~" in part or not (read := statements(part)):
            return part.strip() not in kept.text
        return not all(any(sameness.is_same(each, other) for other in known) for each in read)

    is_topic = kinds.kind_of(kept.path) == kinds.TOPIC
    if is_topic:
        parts = [f"- {part}" for part in ("\n" + "\n".join(topic.as_bullets(merged.text))).split("\n- ")[1:]]
    else:
        parts = [merged.text] if "```" in merged.text or "~~~" in merged.text else merged.text.split("\n\n")
    added = [part for part in parts if adds(part)]
    if not added:
        return kept.text
    return "\n".join([*topic.as_bullets(kept.text), *added]) if is_topic else "\n\n".join([kept.text, *added])


def archive(draft: Draft, entry: Entry) -> None:
    draft.update(in_draft(draft, entry)._replace(status="archived"))


def summarise(writer: Writer, draft: Draft, title: str, cluster: Sequence[Entry]) -> None:
    targets = draft.shelf.read(lambda index: [graph.target_for(index, entry) for entry in cluster])
    summary = Entry(
        id=ids.new_id(),
        title=title,
        text="\n".join(map(derived.summary_line, cluster, targets)),
        links=tuple(Link(target=target, note="derived from: summarised here") for target in targets),
        type="note",
        source=kinds.SUMMARY_SOURCE,
        namespace=cluster[0].namespace,
        date=clock.today(),
        created=screen.now(),
        author=writer.actor.author,
        by=writer.actor.by,
    )
    routed = placement.route(draft, summary)
    while routed.path in draft.files:
        # Routing looks at the disk, which does not have this change's other summaries yet.
        routed = placement.route(draft, summary._replace(title=f"{summary.title} {ids.new_id()[:3]}"))
    draft.add(summary._replace(path=routed.path))
