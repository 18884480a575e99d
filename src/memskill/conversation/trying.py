"""Trying a prompt: what the hook would add to it, and what became of each entry that came close. Nothing is noted."""

from __future__ import annotations

from memskill.entry import Value
from memskill.results import Found, Hit, Reply
from memskill.search import library, offering
from memskill.text import prompts, terms
from memskill.vault.core import Vault

_CLOSEST = 8


class Trial(Value):
    reply: Reply
    tokens: int
    reason: str  # why no entry is injected
    weighed: tuple[tuple[Hit, bool, str], ...]  # each with whether it is injected, and why or why not


def _why_in(hit: Hit, standing: set[str]) -> str:
    if hit.why:
        why = f"It {hit.why.verdict}."
    else:
        why = f"The prompt names the skill {hit.entry.skill}." if hit.score else "An injected entry links to it."
    once = " It is a standing preference, so a conversation that got it at its start does not get it again."
    return why + once * (hit.entry.id in standing)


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


def _why_nothing(vault: Vault, text: str, readable: bool, found: Found) -> str:
    if not vault.access.settings.trusted:
        return "This vault was not set up on this machine, so hooks only mention it. Run `memskill init`."
    if not readable and vault.access.places():
        return "The hooks are turned off. Run `memskill config enabled true`, and unset MEMSKILL_DISABLE."
    if not found.entries:
        return "There is nothing in memory yet."
    if not text:
        return "All of the prompt is private, or is text that a client adds and no person typed."
    if not terms.has_subject(text):
        return "The prompt has only everyday words, which name no subject."
    return "No entry is close enough, and silence beats noise." if found.hits else "No entry shares a subject with it."


def try_prompt(vault: Vault, text: str) -> Trial:
    prompt = prompts.read(text)
    reply, places = vault.conversation("").rehearse(prompt)
    text = prompt.kept
    shelves = vault.access.library(places)
    found = shelves.ranked(text, offering.WANTED, _CLOSEST)
    injected = {hit.entry.id for hit in reply.hits}
    rest = [hit for hit in found.hits if hit.entry.id not in injected]
    passed = library.relevant(shelves, text, offering.WANTED).hits if any(hit.relevant for hit in rest) else ()
    standing = {hit.entry.id for hit in offering.standing(shelves)} if injected else set()
    weighed = [(hit, True, _why_in(hit, standing)) for hit in reply.hits]
    weighed += [(hit, False, _why_out(hit, [each.entry.id for each in passed])) for hit in rest]
    reason = "" if injected else _why_nothing(vault, text, bool(places), found)
    return Trial(reply=reply, tokens=terms.count_tokens(reply.text), reason=reason, weighed=tuple(weighed))
