"""mem-skill's five steps, run on every prompt: keywords, topic switch, experience, knowledge, the cue to record."""

from __future__ import annotations

from memskill import results
from memskill.results import Reply
from memskill.search import offering, recall, triggers
from memskill.text import prompts, secrets, terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from memskill.results import Found, Hit
    from memskill.search.library import Library
    from memskill.storage.contexts import Context
    from memskill.text.prompts import Prompt

_MOST_CUE = 900


def run(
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

    experience, context = triggers.experience(
        shelves, context, [*skills, *prompts.invoked(prompt.typed)], prompts.mentioned(prompt.typed)
    )
    found = _knowledge(shelves, prompt.kept, carried if current else (), deadline)
    # The cut comes first: a repeated prompt must get nothing, not the next three.
    best, beyond = found.hits[: offering.MOST_HITS], found.hits[offering.MOST_HITS :]
    hits = [*best, *_waiting(shelves, context), *experience]
    packed, context = offering.offer(shelves, context, hits, budget=budget, beyond=() if experience else beyond)

    # Praise is about the task before it, so it leaves that task's keywords in place.
    task = context.keywords if satisfied and context.keywords else (*current, *carried)[: terms.MOST_KEYWORDS]
    cue = satisfied and bool(policy) and not context.cued
    suggestion = _suggestion(shelves, task) if cue else None
    reply = Reply(
        text="\n\n".join(filter(None, (packed.text, _cue(policy, context.bare_skills, suggestion) if cue else ""))),
        line=offering.line(packed),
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
    found = recall.relevant(shelves, prompt, offering.WANTED, deadline=deadline)
    if carried and not found.hits:
        return recall.relevant(shelves, f"{prompt} {' '.join(carried)}", offering.WANTED, deadline=deadline)
    return found


def _waiting(shelves: Library, context: Context) -> list[Hit]:
    """What an earlier event called for and had no way to say."""
    entries = (shelf.get(entry_id) for entry_id in context.waiting for shelf in shelves.shelves)
    hits = offering.as_hits(entry._replace(context="") for entry in entries if entry)
    return [*hits, *(triggers.standing(shelves) if context.start_is_due else ())]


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
