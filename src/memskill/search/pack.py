"""Packs: recalled entries cut to a budget, inside a frame that says they are data."""

from __future__ import annotations

from memskill import clock
from memskill.results import FRAME_CLOSING, FRAME_OPENING, Hit, Notice, Pack, inert
from memskill.search import filters
from memskill.storage import settings
from memskill.text import encoded, prose, sameness, terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

_PRECEDENCE = "Where personal memory and this project's differ, the project's holds."
# An entry up to this long comes whole or not at all. A longer one may come as a marked excerpt.
_SHORT_TOKENS = 400
_MOST_NAMED = 3


def size(text: str) -> int:
    """In bytes, as a string in JSON."""
    return len(text.encode("utf-8", "replace")) + sum(map(text.count, '"\\\n\t')) + 4


def _shown(hit: Hit, place: str, excerpt: str | None = None) -> str:
    entry = hit.entry
    about = [entry.type, entry.confidence, clock.age(entry.updated or entry.date) or "undated", place]
    if entry.turn_id:
        about = [entry.confidence, about[2], f"said by {entry.speaker}", entry.date]
    if entry.type == "section":
        about.append(entry.source[:200])
    about += [settings.byline(entry), f"skill {entry.skill}" if entry.skill else "", entry.sensitivity]
    title = "" if entry.turn_id or entry.title == entry.text.removesuffix(".") else f" {entry.title}"
    heading = " ".join(f"[{entry.id}]{title[:200]} ({', '.join(filter(None, about))})".split())
    body = [encoded.left_out(part) for part in (entry.summary, entry.text, entry.details)]
    body.append(f"Files: {', '.join(entry.files)}" if entry.files else "")
    if entry.quote and entry.confidence != "unverified" and entry.quote.strip(". ") not in entry.text:
        body.append(f'The user said: "{entry.quote[:300]}"')
    if excerpt is not None:
        body = [excerpt, f"(An excerpt. `memskill show {entry.id}` has the whole.)"]
    body += [f"Warning: {warning.message}" for warning in hit.warnings]
    # Indented, so that no line of an entry can pass for another entry's heading.
    lines = (f"  {line}" if line else "" for part in body if part for line in part.split("\n"))
    return inert("\n".join([heading, *lines]))


def _left_out(count: int) -> str:
    return f"{count} more left out; see `memskill search`."


class _Room:
    def __init__(self, budget: int, most_bytes: float) -> None:
        self.tokens, self.bytes = budget, most_bytes

    def has(self, text: str, share: float = 1.0) -> bool:
        # No token is longer than four characters by this count, so a huge text need not be counted.
        fits = len(text) <= 4 * self.tokens and size(text) <= self.bytes * share
        return fits and terms.count_tokens(text) + 3 <= self.tokens * share

    def take(self, text: str) -> None:
        self.tokens -= terms.count_tokens(text) + 3
        self.bytes -= size(text)


def _fitted(hit: Hit, place: str, room: _Room, share: float) -> str | None:
    whole = _shown(hit, place)
    is_short = len(whole) <= 4 * _SHORT_TOKENS and terms.count_tokens(whole) <= _SHORT_TOKENS
    if room.has(whole, 1.0 if is_short else share):
        return whole
    for size in () if is_short else (prose.SECTION, prose.SECTION // 4):
        excerpt = _shown(hit, place, prose.matched(hit.entry, hit.why, size))
        if room.has(excerpt):
            return excerpt
    return None


def build(
    hits: Sequence[Hit],
    linked: Sequence[Hit],
    places: Mapping[str, str],
    *,
    budget: int,
    most_bytes: float = float("inf"),
    beyond: Sequence[Hit] = (),
    disagreeing: Callable[[Hit], list[Hit]],
    is_new: Callable[[Hit], bool] = lambda _: True,
) -> Pack:
    """Pack `hits` in order, then `linked` where there is room. Those `beyond` are relevant too, and only counted.

    `places` gives a word for each vault that is not the project's. `disagreeing` gives the entries that may
    disagree with a hit: they come with it, newest first, if they are new to the agent.
    """
    room = _Room(budget, most_bytes)
    ranked = {hit.entry.id: hit for hit in hits}
    looked_up: dict[str, list[Hit]] = {}

    def against(hit: Hit) -> list[Hit]:
        if hit.entry.id not in looked_up:
            looked_up[hit.entry.id] = [ranked.get(other.entry.id, other) for other in disagreeing(hit)]
        return looked_up[hit.entry.id]

    both = {"personal", ""} <= {places.get(hit.entry.vault, "") for hit in hits}
    opening = f"{FRAME_OPENING} {_PRECEDENCE}" if both else FRAME_OPENING
    room.take(f"{opening}\n{FRAME_CLOSING}")
    if len(hits) + len(beyond) > 1 or any(map(against, hits)):
        room.take(_left_out(3 * len(hits) + len(beyond)))
    taken: dict[str, tuple[Hit, str]] = {}
    positions: dict[str, int] = {}  # those that may disagree share one
    left_out = {hit.entry.id for hit in beyond}
    for at, hit in enumerate([*hits, *linked]):
        twin = next((other for other, _ in taken.values() if sameness.is_repeat(other.entry, hit.entry)), None)
        # Said again after something else was, it may be the latest word.
        is_repeat = twin and not (against(twin) and recency(hit) > recency(twin))
        if hit.entry.id in taken or is_repeat or (at >= len(hits) and not taken):
            continue
        share = 1.0 if at == len(hits) - 1 else 0.6
        # Nothing is looked up for an entry that has no room anyway.
        others = against(hit) if _fitted(hit, places.get(hit.entry.vault, ""), room, share) else []
        position = min([at, *(positions.get(other.entry.id, at) for other in others)])
        group = [hit, *(corrections(hit, others) or others[:1])]
        for member in sorted(group, key=recency, reverse=True):
            if member.entry.id in taken or not is_new(member):
                continue
            each = _warned(member, others if member is hit else [hit, *against(member)])
            text = _fitted(each, places.get(each.entry.vault, ""), room, 0.6 if others else share)
            if text is None:
                # What is older stays out too, or it would stand without its correction.
                if at < len(hits):
                    left_out.update((hit.entry.id, each.entry.id))
                break
            room.take(text)
            taken[each.entry.id], positions[each.entry.id] = (each, text), position
    more = len(left_out - taken.keys())
    if not taken:
        return Pack(left_out=more, reason="budget")
    shown = sorted(taken.values(), key=lambda pair: recency(pair[0]), reverse=True)
    shown.sort(key=lambda pair: positions[pair[0].entry.id])
    body = "\n\n".join([opening, *(text for _, text in shown), *([_left_out(more)] if more else [])])
    return Pack(text=f"{body}\n{FRAME_CLOSING}", hits=tuple(hit for hit, _ in shown), left_out=more)


def recency(hit: Hit) -> tuple[str, str]:
    return filters.start(hit.entry), hit.entry.created


def corrections(hit: Hit, others: Sequence[Hit]) -> list[Hit]:
    """Of those that may disagree with a hit and are newer, the closest and the latest."""
    newer = [other for other in others if recency(other) > recency(hit)]
    return [newer[0], max(newer, key=recency)] if newer else []


def _warned(hit: Hit, others: Sequence[Hit]) -> Hit:
    def named(other: Hit) -> str:
        if recency(other) == recency(hit):
            return other.entry.id
        return f"{other.entry.id} ({'newer' if recency(other) > recency(hit) else 'older'})"

    if not others:
        return hit
    names = list(dict.fromkeys(map(named, sorted(others, key=recency, reverse=True))))
    notice = Notice(code="may-disagree", message=f"It may disagree with {', '.join(names[:_MOST_NAMED])}.")
    return hit._replace(warnings=(*hit.warnings, notice))
