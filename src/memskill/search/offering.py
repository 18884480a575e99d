"""The entries that a conversation is offered at a start, a prompt and an action.

Each is offered once for as long as the agent has it in its context. Nothing here writes: the new context is returned.
"""

from __future__ import annotations

from functools import partial

from memskill import ids, results
from memskill.entry import CONFIDENCES, lead
from memskill.results import Hit, Reply
from memskill.search import filters, library, pack
from memskill.search.filters import Filter
from memskill.search.index import FILE
from memskill.search.library import returned
from memskill.text import prompts, prose, secrets, terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from memskill.adapters.clients import Action
    from memskill.entry import Entry
    from memskill.search.index import Index
    from memskill.search.library import Library
    from memskill.storage.sessions import Context
    from memskill.text.prompts import UserPrompt

# Clients drop or cut a hook's output at about 10,000 characters. This leaves room for the cue and the user's line.
_MOST_BYTES = 6000
# More than this at once is a search, not a reminder.
MOST_HITS = 3
AUTO_MEMORY = "auto-memory:"
WANTED = Filter(pools=("note", "procedure"))
STANDING = Filter(types=("preference", "feedback", "user"), namespaces=("",))
_MOST_EXPERIENCE = 50
_SHARED_TERMS = 3


def for_start(shelves: Library, context: Context, *, budget: int) -> tuple[Reply, Context]:
    return offer(shelves, context, standing(shelves), budget=budget)


def for_prompt(
    shelves: Library,
    context: Context,
    prompt: UserPrompt,
    skills: Sequence[str],
    *,
    budget: int,
    deadline: float,
) -> tuple[Reply, Context]:
    """The loop's first four steps: keywords, topic switch, experience and knowledge."""
    # Keywords are kept, and are offered to the agent as tags.
    current = terms.keywords(secrets.mask(prompt.kept).replace(secrets.MASK, " "))
    switched = terms.is_switch(prompt.kept, current, context.keywords)
    carried = () if switched else tuple(word for word in context.keywords if word not in current)

    used = [*skills, *prompts.invoked(prompt.typed)]
    experience, context = _experience(shelves, context, used, prompts.mentioned(prompt.typed))
    found = library.relevant(shelves, prompt.kept, WANTED, deadline=deadline)
    if current and carried and not found.hits:
        found = library.relevant(shelves, f"{prompt.kept} {' '.join(carried)}", WANTED, deadline=deadline)
    # The cut comes first: a repeated prompt must get nothing, not the next three.
    hits = [*found.hits[:MOST_HITS], *_waiting(shelves, context), *experience]
    beyond = () if experience else found.hits[MOST_HITS:]
    reply, context = offer(shelves, context, hits, budget=budget, beyond=beyond, links=True)
    reply = reply._replace(keywords=current, switched=switched, warnings=found.warnings)

    task = (*current, *carried)[: terms.MOST_KEYWORDS]
    return reply, context._replace(keywords=task, waiting=(), start_is_due=False)


def for_action(
    shelves: Library, context: Context, action: Action, project: str, *, budget: int, deadline: float, later: bool
) -> tuple[Reply, Context]:
    """With `later`, the client cannot be told now, so what is found waits in the context for the next prompt."""
    experience, context = _experience(shelves, context, action.skills)
    found = _fixes(shelves, action.error, deadline) if action.error else []
    if action.files:
        found += _anchored(shelves, project, action.files)
    hits = [*found[:MOST_HITS], *experience]
    if later:
        waiting = dict.fromkeys((*context.waiting, *(hit.entry.id for hit in hits)))
        return Reply(), context._replace(waiting=tuple(waiting))
    return offer(shelves, context, hits, budget=budget, beyond=found[MOST_HITS:])


def offer(
    shelves: Library,
    context: Context,
    hits: Sequence[Hit],
    *,
    budget: int,
    beyond: Sequence[Hit] = (),
    links: bool = False,
) -> tuple[Reply, Context]:
    """Pack those of `hits` that are new to the conversation. `beyond` are relevant too, and only counted."""
    offered = set(context.offered)

    def is_new(hit: Hit) -> bool:
        return _mark(hit) not in offered and not _is_loaded(hit.entry, context.has_auto_memory_of)

    disagreeing = partial(library.disagreeing, shelves, WANTED)
    fresh = shelves.checked([hit for hit in hits if is_new(hit)])
    # An entry that is in view may have been corrected since.
    fresh += [
        other
        for hit in hits[:MOST_HITS]
        if not is_new(hit)
        for other in pack.corrections(hit, disagreeing(hit))
        if is_new(other)
    ]
    if not fresh:
        return Reply(), context
    more = list(filter(is_new, beyond))
    linked = [hit for hit in library.linked(shelves, fresh, WANTED) if is_new(hit)] if links and not more else []
    packed = pack.build(
        fresh,
        shelves.checked(linked),
        library.place_words(shelves),
        budget=budget,
        most_bytes=_MOST_BYTES - context.spent,
        beyond=more,
        disagreeing=disagreeing,
        is_new=is_new,
    )
    reply = Reply(text=packed.text, line=_line(packed.hits), hits=packed.hits)
    return reply, context._replace(offered=(*context.offered, *map(_mark, packed.hits)))


def _mark(hit: Hit) -> str:
    """Names one wording of an entry, so that an edited entry is offered again."""
    return ids.checksum(f"{hit.entry.id}\n{hit.entry.title}\n{hit.entry.text}")


def _is_loaded(entry: Entry, user: str | None) -> bool:
    """Whether Claude Code has it from this user's auto-memory, imported unchanged or read where it lies."""
    if user is None:
        return False
    is_imported = entry.source.startswith(AUTO_MEMORY) and entry.author == user and not entry.updated
    folders = entry.vault.replace("\\", "/").split("/")
    is_mounted = "claude" in entry.vault and folders[-1] == "memory" and folders[-3:-2] == ["projects"]
    return is_imported or is_mounted


def _line(hits: Sequence[Hit]) -> str:
    """What the user is told of a pack."""
    titles = []
    for hit in hits[:MOST_HITS]:
        is_doubted = any(warning.code.startswith("file-") for warning in hit.warnings)
        titles.append(lead(hit.entry.title, 60) + (" (may be out of date)" if is_doubted else ""))
    more = f" and {len(hits) - MOST_HITS} more" if len(hits) > MOST_HITS else ""
    return results.inert(f"memskill recalled: {'; '.join(titles)}{more}") if hits else ""


def as_hits(entries: Iterable[Entry]) -> list[Hit]:
    """Entries that are offered for what they are, not for how well they match."""
    hits = (Hit(entry=entry, score=1.0, relevant=True, warnings=library.warnings(entry, WANTED)) for entry in entries)
    return list(filter(library.is_recallable, hits))


def standing(shelves: Library) -> list[Hit]:
    """The user's preferences: the best attested first, then the newest. A project's replaces a personal namesake."""
    entries: list[Entry] = []
    for shelf in shelves.shelves:
        if shelf.place.kind != "mount":
            taken = {entry.title.casefold() for entry in entries if shelf.place.kind == "personal"}
            entries += [returned(e) for e in shelf.newest(STANDING, 0) if e.title.casefold() not in taken]
    entries.sort(key=filters.start, reverse=True)
    return as_hits(sorted(entries, key=lambda entry: CONFIDENCES.index(entry.confidence)))


def _experience(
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
        hits += as_hits(entries)
        is_ours = skill.rpartition(":")[2].startswith(("mem-skill", "memskill"))
        if entries or is_ours:
            context = context._replace(skills=(*context.skills, skill))
        elif skill in map(str.casefold, used):
            context = context._replace(skills=(*context.skills, skill), bare_skills=(*context.bare_skills, skill))
    return hits, context


def _anchored(shelves: Library, project: str, paths: Sequence[str]) -> list[Hit]:
    """The entries about these files, or about a folder that holds one; those about the file itself first."""
    from memskill.anchors import lookup

    keys = lookup.keys(project, paths)

    def look_up(index: Index) -> list[Entry]:
        return [entry for key in keys for entry in reversed(index.by(FILE, key))]

    # Another vault's relative paths are about another project.
    own = [shelf for shelf in shelves.shelves if shelf.place.project == project]
    found = {entry.id: returned(entry) for shelf in own for entry in shelf.read(look_up) if filters.holds(entry)}
    return as_hits(found.values())


def _fixes(shelves: Library, output: str, deadline: float) -> list[Hit]:
    """The entries that quote this failure: a phrase of it, several of its words, or its error code."""
    lines = prose.telling_lines(output)
    found = library.relevant(shelves, "\n".join(lines), WANTED, deadline=deadline).hits if lines else ()
    hits = [
        hit for hit in found if hit.why and ("phrases" in dict(hit.why.parts) or len(hit.why.terms) >= _SHARED_TERMS)
    ]
    if hits:
        return hits
    for code in prose.error_codes(lines):
        named = library.relevant(shelves, code, WANTED, deadline=deadline).hits
        hits += [hit for hit in named if code in f"{hit.entry.title}\n{hit.entry.body}"]
    return hits


def _waiting(shelves: Library, context: Context) -> list[Hit]:
    """What an earlier event called for and had no way to say."""
    entries = (shelf.get(entry_id) for entry_id in context.waiting for shelf in shelves.shelves)
    hits = as_hits(entry._replace(context="") for entry in entries if entry)
    return [*hits, *(standing(shelves) if context.start_is_due else ())]
