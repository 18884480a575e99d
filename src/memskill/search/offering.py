"""The entries that a conversation is offered at a start, a prompt and an action.

Each is offered once for as long as the agent has it in its context. Nothing here writes: the new context is returned.
"""

from __future__ import annotations

from functools import cache, partial
from itertools import chain, islice

from memskill import messages, results
from memskill.entry import CONFIDENCES, STANDING_TYPES, Value, lead
from memskill.results import Hit, Reasons, Reply
from memskill.search import filters, library, pack
from memskill.search.actions import Touched
from memskill.search.engine import NEVER
from memskill.search.filters import WANTED, Filter
from memskill.search.library import returned
from memskill.text import claims, prompts, prose, sameness, secrets, terms, triggers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from memskill.adapters.clients import Action
    from memskill.adapters.instructions import Instructions
    from memskill.entry import Entry
    from memskill.search.library import Library
    from memskill.storage.sessions import Context
    from memskill.text.prompts import UserPrompt

# Clients drop or cut a hook's output at about 10,000 characters. These leave room for the user's line.
_MOST_CORE_BYTES = 8100
_MOST_BYTES = 7000
_MOST_PACK_BYTES = 6000
_CUE_BYTES = 900
# More than this at once is a search, not a reminder.
MOST_HITS = 3
AUTO_MEMORY = "auto-memory:"
STANDING = Filter(types=STANDING_TYPES, namespaces=("",))
_MOST_NEAR = 100
# A sentence says a rule again if it has this much of the rule's words.
_SAID_AGAIN = 0.8
_HELD = (
    "memskill held this call, once, to show you the user's rule for it. Nothing was run. "
    "If the call follows the rule, make it again unchanged."
)
_MOST_EXPERIENCE = 50
_SHARED_TERMS = 3


class Offer(Value):
    """A reply, the context after it, and what there is to learn from the event."""

    reply: Reply
    context: Context
    matched: tuple[str, ...] = ()
    said_again: tuple[str, ...] = ()


def for_core(
    shelves: Library,
    context: Context,
    prompt: str | None,
    *,
    budget: int,
    most_bytes: float = _MOST_CORE_BYTES,
    deadline: float = NEVER,
) -> tuple[Reply, Context]:
    """With no `prompt` yet, where not all fit, only the `always` ones come, and the rest wait for it."""
    from memskill.search import core

    is_new, left = newness(context), budget - context.core_tokens
    found = core.candidates(shelves, is_new, budget, can_choose=prompt is not None)
    if found.fit(left):
        hits, passed_over = _filling([*found.always, *found.others], left)
    elif prompt is None:
        hits, passed_over = list(found.always), list(found.others)
    else:
        likely = core.likeliest(shelves, found, prompt, context.near, budget=budget, deadline=deadline)
        hits, passed_over = _filling(chain(found.always, filter(is_new, likely)), left)
    disagreements = core.Disagreements(shelves)
    packed = pack.build(
        shelves.checked(hits),
        (),
        pack.Style(library.place_words(shelves), is_rule=shelves.is_rule, is_core=True),
        budget=left,
        most_bytes=most_bytes - context.spent,
        beyond=() if prompt is None else passed_over,
        disagreeing=disagreements.of,
        is_new=is_new,
    )
    disagreements.note()
    line = f"memskill: {messages.count(len(packed.hits), 'entry', 'entries')} in view from the start."
    line = line if len(packed.hits) > MOST_HITS else _line(packed.hits)
    why = _why(packed.hits, always=[hit for hit in packed.hits if hit.entry.always], core=packed.hits)
    reply = Reply(text=packed.text, line=line, hits=packed.hits, why=why)
    return reply, context._replace(
        offered=(*context.offered, *(triggers.wording(hit.entry) for hit in packed.hits)),
        core_is_due=not prompt and bool(packed.left_out or passed_over or (prompt is None and not found.is_whole)),
        core_tokens=context.core_tokens + terms.count_tokens(packed.text),
    )


def _why(given: Sequence[Hit], **causes: Sequence[Hit]) -> Reasons:
    """For each entry that was given, the first of the causes that has it."""
    named = {hit.entry.id: cause for cause, hits in reversed(causes.items()) for hit in hits}
    return tuple((hit.entry.id, named.get(hit.entry.id, "related")) for hit in given)


def _filling(hits: Iterable[Hit], budget: int) -> tuple[list[Hit], list[Hit]]:
    """The first ones that take up a budget, and a few of the rest to show that there are more."""
    rest, taken = iter(hits), []
    for hit in rest:
        taken.append(hit)
        if (budget := budget - pack.core_line_tokens(hit)) < 0:
            break
    return taken, list(islice(rest, MOST_HITS))


def for_prompt(
    shelves: Library,
    context: Context,
    prompt: UserPrompt,
    skills: Sequence[str],
    *,
    summaries: Sequence[Hit],
    budget: int,
    core_budget: int,
    deadline: float,
) -> Offer:
    """The loop's first four steps: keywords, topic switch, experience and knowledge. And the core, if that is due."""
    # Keywords are kept, and are offered to the agent as tags.
    current = terms.keywords(secrets.mask(prompt.kept).replace(secrets.MASK, " "))
    switched = terms.is_switch(prompt.kept, current, context.keywords)
    carried = () if switched else tuple(word for word in context.keywords if word not in current)

    used = [*skills, *prompts.invoked(prompt.typed)]
    experience, context = _experience(shelves, context, used, prompts.mentioned(prompt.typed))
    closest = shelves.ranked(prompt.kept, WANTED, library.CANDIDATES, deadline=deadline)
    found = library.passing(closest)
    if current and carried and not found.hits:
        found = library.relevant(shelves, f"{prompt.kept} {' '.join(carried)}", WANTED, deadline=deadline)
    # The cut comes first: a repeated prompt must get nothing, not the next three.
    waiting = _waiting(shelves, context)
    hits = [*found.hits[:MOST_HITS], *waiting, *experience, *summaries]
    beyond = () if experience else found.hits[MOST_HITS:]
    reply, context = offer(shelves, context, hits, budget=budget, beyond=beyond, links=True)
    why = _why(reply.hits, prompt=found.hits, action=waiting, skill=experience, summary=summaries)
    reply = reply._replace(why=why)
    if context.core_is_due:
        spent = context._replace(spent=context.spent + pack.size(reply.text) + _CUE_BYTES)
        start, context = for_core(shelves, spent, prompt.kept, budget=core_budget, deadline=deadline)
        reply = Reply(
            text="\n".join(filter(None, (start.text, reply.text))),
            line="\n".join(filter(None, (reply.line, start.line))),
            hits=(*reply.hits, *start.hits),
            why=(*reply.why, *start.why),
        )
    reply = reply._replace(keywords=current, switched=switched, warnings=found.warnings)
    near = tuple(dict.fromkeys([*(hit.entry.id for hit in closest.hits), *context.near]))[:_MOST_NEAR]

    task = (*current, *carried)[: terms.MOST_KEYWORDS]
    return Offer(
        reply=reply,
        context=context._replace(keywords=task, near=near, waiting=(), start_is_due=False),
        matched=tuple(hit.entry.id for hit in closest.hits[:MOST_HITS]),
        said_again=tuple(hit.entry.id for hit in found.hits[:MOST_HITS] if _says_again(prompt.typed, hit.entry)),
    )


def _says_again(typed: str, entry: Entry) -> bool:
    own = set(claims.key_terms(entry.text[: terms.MOST_COMPARED]))
    for sentence in prose.sentences(typed, prose.EVERY_STOP) if len(own) > 2 else ():
        if not sentence.endswith("?") and len(own.intersection(claims.key_terms(sentence))) >= _SAID_AGAIN * len(own):
            return sameness.compare(sentence, entry.text) != sameness.OPPOSITE
    return False


def for_action(
    shelves: Library, context: Context, action: Action, project: str, *, budget: int, deadline: float, later: bool
) -> Offer:
    """With `later`, the client cannot be told now, so what is found waits in the context for the next prompt."""
    experience, context = _experience(shelves, context, action.skills)
    fixes = _fixes(shelves, action.error, deadline) if action.error else []
    triggered = _triggered(shelves, context, Touched(project, action.files, action.command))
    is_new = newness(context)
    # The cut comes last, so that a later touch brings the next ones.
    found = [*fixes[:MOST_HITS], *filter(is_new, triggered)]
    hits = [*found[:MOST_HITS], *experience]
    context = _with_loaded(context, triggered, is_new)
    if later:
        waiting = dict.fromkeys((*context.waiting, *(hit.entry.id for hit in hits)))
        reply, context = Reply(), context._replace(waiting=tuple(waiting))
    else:
        reply, context = offer(shelves, context, hits, budget=budget, beyond=[*found[MOST_HITS:], *fixes[MOST_HITS:]])
        touch = {"command" if action.command else "file": triggered}
        reply = reply._replace(why=_why(reply.hits, error=fixes, **touch, skill=experience))
    return Offer(reply=reply, context=context, matched=tuple(hit.entry.id for hit in (*fixes[:MOST_HITS], *triggered)))


def before_action(shelves: Library, context: Context, action: Action, project: str, *, budget: int) -> Offer:
    """What a call is given comes too late to change it. So it is held once for a rule that is not in view."""
    triggered = _triggered(shelves, context, Touched(project, action.creates, action.command, anchors=False))
    is_new = newness(context)
    rules = [
        hit for hit in triggered if hit.entry.id not in context.held and shelves.is_rule(hit.entry) and is_new(hit)
    ]
    reply, context = offer(shelves, _with_loaded(context, triggered, is_new), rules, budget=budget)
    if reply.hits:
        line = reply.line.replace("recalled:", "held a call for your rule:", 1)
        reply = reply._replace(text=f"{_HELD}\n{reply.text}", line=line, holds=True, why=_why(reply.hits, held=rules))
    # Also those that had no room, or the same call would be held again.
    return Offer(reply=reply, context=context._replace(held=(*context.held, *(hit.entry.id for hit in rules))))


def _triggered(shelves: Library, context: Context, touched: Touched) -> list[Hit]:
    """The best for this conversation first: near its prompts, on its subject, and naming the very file."""
    keywords = set(terms.entry_terms(" ".join(context.keywords)))
    near = {entry_id: 1 - at / len(context.near) for at, entry_id in enumerate(context.near)}

    def worth(found: tuple[Entry, float]) -> float:
        entry, closeness = found
        own = terms.entry_terms(f"{entry.title} {entry.context} {entry.text[: terms.MOST_COMPARED]}")
        return near.get(entry.id, 0.0) + len(keywords.intersection(own)) / max(len(keywords), 1) + closeness / 2

    found = sorted(library.triggered(shelves, touched), key=worth, reverse=True)
    return library.as_hits({entry.id: entry for entry, _ in found}.values())


def newness(context: Context) -> Callable[[Hit], bool]:
    """A test of whether an entry is not in view: neither given by us, nor loaded by the client itself."""
    offered = set(context.offered)

    @cache
    def instructions() -> Instructions:
        from memskill.adapters.instructions import Instructions, of_client

        return Instructions(of_client(context.client, context.folder))

    def is_new(hit: Hit) -> bool:
        if triggers.wording(hit.entry) in offered or _is_loaded(hit.entry, context.has_auto_memory_of):
            return False
        return not context.client or hit.entry not in instructions()

    return is_new


def _with_loaded(context: Context, hits: Sequence[Hit], is_new: Callable[[Hit], bool]) -> Context:
    """Note as in view what the client loads, so that the next call's glance at the index is enough."""
    in_view = (triggers.wording(hit.entry) for hit in hits if not is_new(hit))
    return context._replace(offered=tuple(dict.fromkeys((*context.offered, *in_view))))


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
    is_new = newness(context)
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
        pack.Style(library.place_words(shelves), is_rule=shelves.is_rule),
        budget=budget,
        most_bytes=min(_MOST_BYTES - context.spent, _MOST_PACK_BYTES),
        beyond=more,
        disagreeing=disagreeing,
        is_new=is_new,
    )
    reply = Reply(text=packed.text, line=_line(packed.hits), hits=packed.hits)
    return reply, context._replace(offered=(*context.offered, *(triggers.wording(hit.entry) for hit in packed.hits)))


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
        is_proposed = any(warning.code == "waiting" for warning in hit.warnings)
        mark = " (waits in the inbox)" if is_proposed else " (may be out of date)" if is_doubted else ""
        titles.append(lead(hit.entry.title, 60) + mark)
    more = f" and {len(hits) - MOST_HITS} more" if len(hits) > MOST_HITS else ""
    return results.inert(f"memskill recalled: {'; '.join(titles)}{more}") if hits else ""


def standing(shelves: Library) -> list[Hit]:
    """The user's preferences: the best attested first, then the newest. A project's replaces a personal namesake."""
    entries: list[Entry] = []
    for shelf in shelves.shelves:
        if shelf.place.kind != "mount":
            taken = {entry.title.casefold() for entry in entries if shelf.place.kind == "personal"}
            entries += [returned(e) for e in shelf.newest(STANDING, 0) if e.title.casefold() not in taken]
    entries.sort(key=filters.start, reverse=True)
    return library.as_hits(sorted(entries, key=lambda entry: CONFIDENCES.index(entry.confidence)))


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
        hits += library.as_hits(entries)
        is_ours = skill.rpartition(":")[2].startswith(("mem-skill", "memskill"))
        if entries or is_ours:
            context = context._replace(skills=(*context.skills, skill))
        elif skill in map(str.casefold, used):
            context = context._replace(skills=(*context.skills, skill), bare_skills=(*context.bare_skills, skill))
    return hits, context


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
    return library.as_hits(filter(None, entries))
