"""mem-skill's five steps, run on every prompt: keywords, topic switch, experience, knowledge, the cue to record."""

from __future__ import annotations

from memskill import ids
from memskill.entry import lead
from memskill.results import Hit, Pack, Reply
from memskill.search import library, pack, recall
from memskill.search.filters import Filter
from memskill.search.language import cues, keywords

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from memskill.results import Found
    from memskill.search.library import Library
    from memskill.storage.contexts import Context

# Clients drop or cut a hook's output at about 10,000 characters. This leaves room for the cue and for JSON's escapes.
MOST_BYTES = 7000
# More than this on one prompt is a search, not a reminder.
_MOST_HITS = 3
_MOST_EXPERIENCE = 50
_WANTED = Filter(pools=("note", "procedure"))


def _mark(hit: Hit) -> str:
    """Names one wording of an entry, so that an edited entry is offered again."""
    return ids.checksum(f"{hit.entry.id}\n{hit.entry.title}\n{hit.entry.text}")


def run(
    shelves: Library, context: Context, prompt: str, skills: Sequence[str], *, budget: int, policy: str, deadline: float
) -> tuple[Reply, Context]:
    """An empty `policy` means that there is no vault to record to."""
    current = keywords.keywords(prompt)
    switched = keywords.is_switch(prompt, current, context.keywords)
    carried = () if switched else tuple(word for word in context.keywords if word not in current)
    satisfied = cues.is_satisfied(prompt)

    experience, context = _experience(shelves, context, [*skills, *cues.invoked(prompt)], cues.mentioned(prompt))
    found = _knowledge(shelves, prompt, carried if current else (), deadline)
    packed = _pack(shelves, context, experience, found, budget)

    # Praise is about the task before it, so it leaves that task's keywords in place.
    task = context.keywords if satisfied and context.keywords else (*current, *carried)[: keywords.MOST]
    cue = satisfied and bool(policy) and not context.cued
    suggestion = _suggestion(shelves, task) if cue else None
    reply = Reply(
        text="\n\n".join(filter(None, (packed.text, _cue(policy, context.bare_skills, suggestion) if cue else ""))),
        line=_line(packed),
        keywords=current,
        switched=switched,
        hits=packed.hits,
        cue=cue,
        suggestion=suggestion,
        warnings=found.warnings,
    )
    return reply, context._replace(
        keywords=task,
        offered=(*context.offered, *map(_mark, packed.hits)),
        bare_skills=() if cue else context.bare_skills,
        cued=satisfied or (context.cued and not current),
    )


def _experience(shelves: Library, context: Context, used: list[str], possible: list[str]) -> tuple[list[Hit], Context]:
    hits: list[Hit] = []
    for skill in dict.fromkeys(name.casefold() for name in [*used, *possible]):
        if skill in context.skills:
            continue
        # A plugin's skill is called `plugin:skill`.
        names = dict.fromkeys((skill, skill.rpartition(":")[2] or skill))
        entries = [entry for name in names for entry in shelves.newest(Filter(skill=name), _MOST_EXPERIENCE)]
        hits += filter(library.is_recallable, (Hit(entry=entry, score=1.0, relevant=True) for entry in entries))
        if entries:
            context = context._replace(skills=(*context.skills, skill))
        elif skill in map(str.casefold, used):
            context = context._replace(skills=(*context.skills, skill), bare_skills=(*context.bare_skills, skill))
    return hits, context


def _knowledge(shelves: Library, prompt: str, carried: Sequence[str], deadline: float) -> Found:
    found = recall.relevant(shelves, prompt, _WANTED, deadline=deadline)
    if carried and not found.hits:
        return recall.relevant(shelves, f"{prompt} {' '.join(carried)}", _WANTED, deadline=deadline)
    return found


def _pack(shelves: Library, context: Context, experience: list[Hit], found: Found, budget: int) -> Pack:
    # The cut comes first: a repeated prompt must get nothing, not the next three.
    best = list(found.hits[:_MOST_HITS])
    hits = [hit for hit in (*best, *experience) if _mark(hit) not in context.offered]
    if not hits:
        return Pack(reason="offered" if best or experience else "no-match")
    more = sum(_mark(hit) not in context.offered for hit in found.hits[_MOST_HITS:] if not experience)
    linked = [] if more else [hit for hit in recall.linked(shelves, hits, _WANTED) if _mark(hit) not in context.offered]
    return pack.build(hits, linked, recall.places(shelves), budget=budget, most_bytes=MOST_BYTES, more=more)


def _suggestion(shelves: Library, words: Sequence[str]) -> tuple[str, tuple[str, ...]] | None:
    from memskill.search import categories

    return categories.suggestion(shelves.shelves[0].place.root, words)


def _cue(policy: str, bare_skills: Sequence[str], suggestion: tuple[str, tuple[str, ...]] | None) -> str:
    command = 'memskill remember "what worked, and why" --title "a short title"'
    if policy == "ask":
        step = f'ask once whether to record it. On a yes, run: {command} --quote "the answer, word for word"'
    else:
        step = f"record it: {command}"
    lines = [f"memskill: the user seems satisfied. If this task taught something that would save time again, {step}"]
    lines += [
        f"The skill {skill} has no experience yet: offer to record some, with --skill {skill}" for skill in bare_skills
    ]
    if suggestion:
        name, words = suggestion
        lines.append(f'No category fits. Suggest a new one: --category {name} --tag "{", ".join(words)}"')
    return pack.inert("\n".join(lines))[:1000]


def _line(packed: Pack) -> str:
    titles = "; ".join(lead(hit.entry.title, 60) for hit in packed.hits[:_MOST_HITS])
    rest = len(packed.hits) - _MOST_HITS
    return pack.inert(f"memskill recalled: {titles}" + (f" and {rest} more" if rest > 0 else "")) if titles else ""
