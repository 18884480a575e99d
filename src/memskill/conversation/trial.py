"""Why a prompt brings the entries that it does, and why not those that came close."""

from __future__ import annotations

from memskill.reports.conversation import PromptTrial
from memskill.results import Found, Hit, Reply
from memskill.search import library, offering
from memskill.storage.places import Place
from memskill.text import terms
from memskill.write.access import Access

_CLOSEST = 8


def explained(access: Access, readable: list[Place], prompt: str, reply: Reply) -> PromptTrial:
    shelves = access.library(readable)
    found = shelves.ranked(prompt, offering.WANTED, _CLOSEST)
    injected = {hit.entry.id for hit in reply.hits}
    rest = [hit for hit in found.hits if hit.entry.id not in injected]
    passed = library.relevant(shelves, prompt, offering.WANTED).hits if any(hit.relevant for hit in rest) else ()
    standing = {hit.entry.id for hit in offering.standing(shelves)} if injected else set()
    weighed = [(hit, True, _why_in(hit, standing)) for hit in reply.hits]
    weighed += [(hit, False, _why_out(hit, [each.entry.id for each in passed])) for hit in rest]
    return PromptTrial(
        reply=reply,
        tokens=terms.count_tokens(reply.text),
        budget=access.settings.get("recall.budget"),
        reason="" if injected else _why_nothing(access, prompt, bool(readable), found),
        weighed=tuple(weighed),
    )


def _why_in(hit: Hit, standing: set[str]) -> str:
    if hit.why:
        why = f"It {hit.why.verdict}."
    elif hit.score:
        why = f"The prompt names the skill {hit.entry.skill}."
    else:
        why = "An injected entry links to it."
    if hit.entry.id in standing:
        why += " It is a standing preference, so a conversation that got it at its start does not get it again."
    return why


def _why_out(hit: Hit, relevant: list[str]) -> str:
    if not hit.relevant:
        return f"It {hit.why.verdict if hit.why else 'is below the floor'}."
    if not library.is_recallable(hit):
        return " ".join(warning.message for warning in hit.warnings)
    if hit.entry.id not in relevant:
        return "It passes the floor, but is much weaker than the best match."
    if relevant.index(hit.entry.id) >= offering.MOST_HITS:
        return f"It is relevant, but a prompt gets only the best {offering.MOST_HITS}."
    return "It is relevant, but repeats an injected entry or does not fit into `recall.budget`."


def _why_nothing(access: Access, prompt: str, readable: bool, found: Found) -> str:
    if not access.settings.trusted:
        return "This vault was not set up on this machine, so hooks only mention it. Run `memskill init`."
    if not readable and access.places():
        return "The hooks are turned off. Run `memskill config enabled true`, and unset MEMSKILL_DISABLE."
    if not found.entries:
        return "There is nothing in memory yet."
    if not prompt:
        return "All of the prompt is private, or is text that a client adds and no person typed."
    if not terms.has_subject(prompt):
        return "The prompt has only everyday words, which name no subject."
    return "No entry is close enough, and silence beats noise." if found.hits else "No entry shares a subject with it."
