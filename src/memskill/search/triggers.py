"""What calls for an entry, other than a prompt: a start, a skill, a file, a failed command."""

from __future__ import annotations

from memskill.entry import CONFIDENCES
from memskill.search import filters, offering, recall
from memskill.search.filters import Filter
from memskill.search.indexing.index import FILE
from memskill.search.library import returned

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from memskill.entry import Entry
    from memskill.results import Hit
    from memskill.search.indexing.index import Index
    from memskill.search.library import Library
    from memskill.storage.contexts import Context

STANDING = Filter(types=("preference", "feedback", "user"), namespaces=("",))
_MOST_EXPERIENCE = 50
_SHARED_TERMS = 3


def standing(shelves: Library) -> list[Hit]:
    """The user's preferences: the best attested first, then the newest. A project's replaces a personal namesake."""
    entries: list[Entry] = []
    for shelf in shelves.shelves:
        if shelf.place.kind != "mount":
            taken = {entry.title.casefold() for entry in entries if shelf.place.kind == "personal"}
            entries += [returned(e) for e in shelf.newest(STANDING, 0) if e.title.casefold() not in taken]
    entries.sort(key=filters.start, reverse=True)
    return offering.as_hits(sorted(entries, key=lambda entry: CONFIDENCES.index(entry.confidence)))


def experience(
    shelves: Library, context: Context, used: Sequence[str], possible: Sequence[str] = ()
) -> tuple[list[Hit], Context]:
    """The experience of each skill that was not looked up yet. A `possible` one may be no skill at all."""
    hits: list[Hit] = []
    for skill in dict.fromkeys(name.casefold() for name in [*used, *possible]):
        if not skill or skill in context.skills:
            continue
        # A plugin's skill is called `plugin:skill`.
        names = dict.fromkeys((skill, skill.rpartition(":")[2] or skill))
        entries = [entry for name in names for entry in shelves.newest(Filter(skill=name), _MOST_EXPERIENCE)]
        hits += offering.as_hits(entries)
        is_ours = skill.rpartition(":")[2].startswith(("mem-skill", "memskill"))
        if entries or is_ours:
            context = context._replace(skills=(*context.skills, skill))
        elif skill in map(str.casefold, used):
            context = context._replace(skills=(*context.skills, skill), bare_skills=(*context.bare_skills, skill))
    return hits, context


def anchored(shelves: Library, project: str, paths: Sequence[str]) -> list[Hit]:
    """The entries about these files, or about a folder that holds one; those about the file itself first."""
    from memskill.anchors import lookup

    keys = lookup.keys(project, paths)

    def look_up(index: Index) -> list[Entry]:
        return [entry for key in keys for entry in reversed(index.by(FILE, key))]

    # Another vault's relative paths are about another project.
    own = [shelf for shelf in shelves.shelves if shelf.place.project == project]
    found = {entry.id: returned(entry) for shelf in own for entry in shelf.read(look_up) if filters.holds(entry)}
    return offering.as_hits(found.values())


def fixes(shelves: Library, output: str, deadline: float) -> list[Hit]:
    """The entries that quote this failure: a phrase of it, several of its words, or its error code."""
    from memskill.text import prose

    lines = prose.telling_lines(output)
    found = recall.relevant(shelves, "\n".join(lines), offering.WANTED, deadline=deadline).hits if lines else ()
    hits = [
        hit for hit in found if hit.why and ("phrases" in dict(hit.why.parts) or len(hit.why.terms) >= _SHARED_TERMS)
    ]
    for code in [] if hits else prose.error_codes(lines):
        named = recall.relevant(shelves, code, offering.WANTED, deadline=deadline).hits
        hits += [hit for hit in named if code in f"{hit.entry.title}\n{hit.entry.body}"]
    return hits
