"""Offering entries to a conversation, each once for as long as the agent has it in its context."""

from __future__ import annotations

from functools import partial

from memskill import ids, results
from memskill.entry import CONFIDENCES, lead
from memskill.results import Hit, Pack, Reply
from memskill.search import filters, library, pack
from memskill.search.filters import Filter
from memskill.search.index import FILE
from memskill.search.library import returned
from memskill.text import prompts, secrets, terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from memskill.entry import Entry
    from memskill.results import Found, Hit
    from memskill.search.index import Index
    from memskill.search.library import Library
    from memskill.storage.sessions import Context
    from memskill.text.prompts import Prompt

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
        return Pack(reason="offered" if hits else "no-match"), context
    more = list(filter(is_new, beyond))
    linked = [hit for hit in library.linked(shelves, fresh, WANTED) if is_new(hit)] if links and not more else []
    packed = pack.build(
        fresh,
        shelves.checked(linked),
        library.place_words(shelves),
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
    return as_hits(sorted(entries, key=lambda entry: CONFIDENCES.index(entry.confidence)))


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
        hits += as_hits(entries)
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
    return as_hits(found.values())


def fixes(shelves: Library, output: str, deadline: float) -> list[Hit]:
    """The entries that quote this failure: a phrase of it, several of its words, or its error code."""
    from memskill.text import prose

    lines = prose.telling_lines(output)
    found = library.relevant(shelves, "\n".join(lines), WANTED, deadline=deadline).hits if lines else ()
    hits = [
        hit for hit in found if hit.why and ("phrases" in dict(hit.why.parts) or len(hit.why.terms) >= _SHARED_TERMS)
    ]
    for code in [] if hits else prose.error_codes(lines):
        named = library.relevant(shelves, code, WANTED, deadline=deadline).hits
        hits += [hit for hit in named if code in f"{hit.entry.title}\n{hit.entry.body}"]
    return hits


_MOST_CUE = 900


def for_prompt(
    shelves: Library,
    context: Context,
    prompt: Prompt,
    skills: Sequence[str],
    *,
    budget: int,
    policy: str,
    deadline: float,
) -> tuple[Reply, Context]:
    """An empty `policy` means that there is no vault to record to."""
    # Keywords are kept, and are offered to the agent as tags.
    current = terms.keywords(secrets.mask(prompt.kept).replace(secrets.MASK, " "))
    switched = terms.is_switch(prompt.kept, current, context.keywords)
    carried = () if switched else tuple(word for word in context.keywords if word not in current)
    satisfied = prompts.is_satisfied(prompt.typed)

    lessons, context = experience(
        shelves, context, [*skills, *prompts.invoked(prompt.typed)], prompts.mentioned(prompt.typed)
    )
    found = _knowledge(shelves, prompt.kept, carried if current else (), deadline)
    # The cut comes first: a repeated prompt must get nothing, not the next three.
    best, beyond = found.hits[:MOST_HITS], found.hits[MOST_HITS:]
    hits = [*best, *_waiting(shelves, context), *lessons]
    packed, context = offer(shelves, context, hits, budget=budget, beyond=() if lessons else beyond)

    # Praise is about the task before it, so it leaves that task's keywords in place.
    task = context.keywords if satisfied and context.keywords else (*current, *carried)[: terms.MOST_KEYWORDS]
    cue = satisfied and bool(policy) and not context.cued
    suggestion = _suggestion(shelves, task) if cue else None
    reply = Reply(
        text="\n\n".join(filter(None, (packed.text, _cue(policy, context.bare_skills, suggestion) if cue else ""))),
        line=line(packed),
        keywords=current,
        switched=switched,
        hits=packed.hits,
        cue=cue,
        suggestion=suggestion,
        warnings=found.warnings,
    )
    return reply, context._replace(
        keywords=task,
        bare_skills=() if cue else context.bare_skills,
        cued=satisfied or (context.cued and not current),
        waiting=(),
        start_is_due=False,
    )


def _knowledge(shelves: Library, prompt: str, carried: Sequence[str], deadline: float) -> Found:
    found = library.relevant(shelves, prompt, WANTED, deadline=deadline)
    if carried and not found.hits:
        return library.relevant(shelves, f"{prompt} {' '.join(carried)}", WANTED, deadline=deadline)
    return found


def _waiting(shelves: Library, context: Context) -> list[Hit]:
    """What an earlier event called for and had no way to say."""
    entries = (shelf.get(entry_id) for entry_id in context.waiting for shelf in shelves.shelves)
    hits = as_hits(entry._replace(context="") for entry in entries if entry)
    return [*hits, *(standing(shelves) if context.start_is_due else ())]


def _suggestion(shelves: Library, words: Sequence[str]) -> tuple[str, tuple[str, ...]] | None:
    from memskill.search import categories

    return categories.suggestion(shelves.shelves[0].place.root, words)


def _cue(policy: str, bare_skills: Sequence[str], suggestion: tuple[str, tuple[str, ...]] | None) -> str:
    how = 'with memskill\'s `remember` tool, or with: memskill remember "what worked, and why" --title "a short title"'
    if policy == "ask":
        step = f'show the text, and ask once whether to record it. On a yes, do so {how} --quote "their answer"'
    else:
        step = f"record it {how}"
    lines = [f"memskill: the user seems satisfied. If this task taught something that would save time again, {step}"]
    lines += [
        f"The skill {skill} has no experience yet: offer to record some, with --skill {skill}" for skill in bare_skills
    ]
    if suggestion:
        name, words = suggestion
        lines.append(f'No category fits. Suggest a new one: --category {name} --tag "{", ".join(words)}"')
    return results.inert("\n".join(lines)).encode("utf-8", "replace")[:_MOST_CUE].decode(errors="ignore")
