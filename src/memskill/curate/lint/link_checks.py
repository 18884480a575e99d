"""Links that are broken, that are not returned, or that do not say why."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from memskill import kinds
from memskill.curate.lint.findings import ERROR, INFO, WARNING, Finding, Fix, named
from memskill.curate.lint.likely import Targets
from memskill.curate.merging import held
from memskill.curate.survey import Survey
from memskill.entry import Entry
from memskill.formats import links
from memskill.search import graph
from memskill.write.draft import Draft, link_note


def _is_link(target: str) -> bool:
    """A shell test, a nested list and a template's placeholder also stand between double brackets."""
    return target == target.strip() and not any(mark in target for mark in ("{{", "<%", "[", "$", '"'))


def _mend(source: Entry, broken: str, meant: Entry, draft: Draft) -> None:
    address = draft.shelf.read(lambda index: graph.target_for(index, meant))
    name, bar, shown = broken.partition("|")
    mended = address if "|" in address else address + "\\" * name.endswith("\\") + bar + shown
    draft.retarget(source, lambda target: mended if target == broken else target)


def _unlist(source: Entry, broken: str, draft: Draft) -> None:
    entry = held(draft, source)
    draft.update(entry._replace(links=tuple(link for link in entry.links if link.target != broken)))


def broken(survey: Survey) -> Iterator[Finding]:
    targets = Targets(survey)
    ghosts: dict[str, list[tuple[str, Entry]]] = {}
    for doc, led in survey.links.items():
        entry = survey.entries[doc]
        listed = {link.target for link in entry.links}
        for target in (target for target, to in led.items() if to is None and entry.status in ("active", "draft")):
            anchored = links.anchored(target, entry.path)
            if not (target in listed or _is_link(target)) or targets.is_file(anchored):
                continue
            meant, certain = targets.likely(anchored, entry) or (None, False)
            is_adopted = survey.layout.adopts(entry.path)
            if meant is None and is_adopted and target not in listed:
                ghosts.setdefault(links.key(target), []).append((target, entry))
                continue
            fixes = []
            if meant:
                does = f"Point it at [[{links.address(meant)}]]"
                fixes.append(Fix(does=does, apply=partial(_mend, entry, target, meant), safe=certain))
            if target in listed:
                fixes.append(Fix(does="Remove the link", apply=partial(_unlist, entry, target)))
            hint = f" It likely means {named(meant)}." if meant else ""
            yield Finding(
                check="broken-link",
                severity=ERROR if target in listed or certain else INFO if is_adopted else WARNING,
                message=f"{named(entry)} links to [[{target}]], which is not there.{hint}",
                entries=(entry, meant) if meant else (entry,),
                fixes=tuple(fixes),
                weight=len(fixes),
            )
    # In Obsidian, a link to a note that is still to be written is no mistake.
    for found in ghosts.values():
        target, first = found[0]
        others = f" and {len(found) - 1} more link" if len(found) > 1 else " links"
        message = f"{named(first)}{others} to [[{target}]], which has no note."
        entries = tuple(entry for _, entry in found[:3])
        yield Finding(check="broken-link", severity=INFO, message=message, entries=entries, weight=len(found))


def connect(source: Entry, target: Entry, draft: Draft) -> None:
    draft.link(held(draft, source).id, target, link_note(source, target))


def _listed(survey: Survey) -> Iterator[tuple[int, int, str]]:
    """Each listed link between two entries that hold: its ends and its note."""
    for doc, led in survey.links.items():
        for link in survey.entries[doc].links if doc in survey.current else ():
            if (to := led[link.target]) is not None and to in survey.current and to != doc:
                yield doc, to, link.note


def one_way(survey: Survey) -> Iterator[Finding]:
    """mem-skill writes a link on both of its ends."""
    for doc, to, _ in _listed(survey):
        source, target = survey.entries[doc], survey.entries[to]
        both_topics = kinds.kind_of(source.path) == kinds.kind_of(target.path) == kinds.TOPIC
        # A broken link of the target's may be the one that is meant to come back.
        if both_topics and {doc, None}.isdisjoint(survey.links.get(to, {}).values()):
            yield Finding(
                check="missing-link",
                severity=INFO,
                message=f"{named(target)} does not link back to {named(source)}.",
                entries=(target, source),
                fixes=(Fix(does="Add the link back", apply=partial(connect, target, source)),),
                weight=1.0,
            )


def bare(survey: Survey) -> Iterator[Finding]:
    """A note's connections say how each relates. mem-skill's `Related` has no place for that."""
    for doc, to, note in _listed(survey):
        source, target = survey.entries[doc], survey.entries[to]
        if not note and kinds.kind_of(source.path) == kinds.NOTE:
            how = f"memskill link {source.id} {target.id} --note TEXT"
            message = f"{named(source)} links to {named(target)} without saying how they relate. Say it with `{how}`."
            yield Finding(check="bare-link", severity=INFO, message=message, entries=(source, target))
