"""Why a start or a prompt brings the entries that it does, and why not the others."""

from __future__ import annotations

from memskill import messages
from memskill.entry import RULE
from memskill.reports.conversation import CoreTrial, PromptTrial
from memskill.results import Hit, Miss, Reply
from memskill.search import core, library, misses, offering
from memskill.search.filters import WANTED
from memskill.search.index import Index
from memskill.search.library import Library
from memskill.storage import usage
from memskill.storage.places import Place
from memskill.storage.sessions import Context
from memskill.text import sameness, terms
from memskill.write.access import Access

_CLOSEST = 8


def explained(access: Access, readable: list[Place], prompt: str, reply: Reply) -> PromptTrial:
    shelves = access.library(readable)
    injected = {hit.entry.id for hit in reply.hits}
    found = shelves.ranked(prompt, WANTED, _CLOSEST)
    passed = [hit.entry.id for hit in library.passing(found).hits]
    crowded_out = [hit for hit in found.hits if hit.entry.id not in injected and not misses.why(hit, prompt, WANTED)]
    missed = [miss for miss in misses.closest(shelves, prompt, WANTED) if miss.entry.id not in injected]
    return PromptTrial(
        reply=reply,
        tokens=terms.count_tokens(reply.text),
        budget=access.settings.get("recall.budget"),
        reason="" if injected else _why_nothing(access, prompt, bool(readable), missed, found.entries),
        given=tuple((hit, _why_in(hit)) for hit in reply.hits),
        missed=(*(_crowded_out(hit, passed) for hit in crowded_out), *missed),
    )


def _why_in(hit: Hit) -> str:
    if hit.why:
        return f"It {hit.why.verdict.replace('passes the floor', 'matches the prompt')}."
    return f"The prompt names the skill {hit.entry.skill}." if hit.score else "An injected entry links to it."


def _crowded_out(hit: Hit, passed: list[str]) -> Miss:
    if hit.entry.id not in passed:
        reason = "It is relevant, but much weaker than the best match."
    elif passed.index(hit.entry.id) >= offering.MOST_HITS:
        reason = f"It is relevant, but a prompt gets only the best {offering.MOST_HITS}."
    else:
        reason = "It is relevant, but repeats an injected entry or does not fit into `recall.budget`."
    return Miss(entry=hit.entry, code="crowded-out", reason=reason)


def why_off(access: Access, readable: bool) -> str:
    if not access.settings.trusted:
        return "This vault was not set up on this machine, so hooks only mention it. Run `memskill init`."
    if not readable and access.places():
        return "The hooks are turned off. Run `memskill config enabled true`, and unset MEMSKILL_DISABLE."
    return ""


def _why_nothing(access: Access, prompt: str, readable: bool, missed: list[Miss], entries: int) -> str:
    if why := why_off(access, readable):
        return why
    if missed and missed[0].code != "below-floor":
        return f'"{missed[0].entry.title}" matches. {missed[0].reason}'
    if not entries:
        return "There is nothing in memory yet."
    if not prompt:
        return "All of the prompt is private, or is text that a client adds and no person typed."
    if not terms.has_subject(prompt):
        return "The prompt has only everyday words, which name no subject."
    return "No entry is close enough, and silence beats noise." if missed else "No current entry shares its subject."


def core_of(access: Access, shelves: Library, context: Context, prompt: str) -> CoreTrial:
    """The core of a conversation that begins with this prompt, as one pack."""
    budget = access.settings.get("core.budget")
    reply = Reply()
    if shelves.shelves:
        reply = offering.for_core(shelves, context, prompt, budget=budget, most_bytes=float("inf"))[0]
    return CoreTrial(
        reply=reply,
        tokens=terms.count_tokens(reply.text),
        budget=budget,
        reason=why_off(access, bool(shelves.shelves)),
        rules=tuple(hit.entry.id for hit in reply.hits if shelves.is_rule(hit.entry)),
        said_again=tuple(usage.said_again(access.place)),
        left_out=_left_out(shelves, context, reply) if shelves.shelves else (),
        others=_others(shelves),
    )


def _left_out(shelves: Library, context: Context, reply: Reply) -> tuple[Miss, ...]:
    """Of the entries that could be in the core."""
    given, is_new = {hit.entry.id for hit in reply.hits}, offering.newness(context)
    found = []
    for entry in core.weighed(shelves)[0]:
        if entry.id in given:
            continue
        hit = library.unranked(entry, WANTED)._replace(relevant=True)
        if miss := misses.why(hit, "", WANTED):
            found.append(miss)
        elif not is_new(hit):
            found.append(Miss(entry=hit.entry, code="loaded", reason="The client loads it from its own files."))
        elif twin := next((each.entry for each in reply.hits if sameness.is_repeat(each.entry, entry)), None):
            found.append(Miss(entry=hit.entry, code="repeat", reason=f"It repeats {twin.id}."))
        else:
            reason = "Others are likelier to matter, and they fill `core.budget`."
            remedy = "" if entry.always or entry.type == RULE else f"memskill edit {entry.id} --always"
            found.append(Miss(entry=hit.entry, code="budget", reason=reason, remedy=remedy))
    return tuple(found)


def _others(shelves: Library) -> tuple[str, ...]:
    """A sentence for each vault on the entries that come only when they match."""
    kinds = {
        "personal": "in your personal vault that are no preferences",
        "mount": "in a mounted folder",
        "rules": "that are another client's rules for some files or tasks",
        "unmerged": "from branches that were never merged",
    }
    found = []
    for shelf in shelves.shelves:

        def count(index: Index) -> int:
            return len({doc for _, doc in index.dated(WANTED)}.difference(core.weighed_docs(shelf, index)))  # noqa: B023

        if number := shelf.read(count):
            which = kinds.get(shelf.place.kind, "that are adopted, unverified, archived, scoped or beyond the newest")
            found.append(f"{messages.count(number, 'entry', 'entries')} {which}")
    return tuple(found)
