"""Packs: recalled entries cut to a budget, inside a frame that says they are data, or the user's own rules."""

from __future__ import annotations

from itertools import chain

from memskill import clock
from memskill.entry import PASSING_TYPES, RULE, Value
from memskill.results import FRAME_CLOSING, FRAME_OPENING, RULES_OPENING, Hit, Notice, Pack, inert
from memskill.search import filters
from memskill.storage import settings
from memskill.text import claims, encoded, prose, sameness, terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

    from memskill.entry import Entry

_PRECEDENCE = "Where personal memory and this project's differ, the project's holds."
# An entry up to this long comes whole or not at all. A longer one may come as a marked excerpt.
_SHORT_TOKENS = 400
_MOST_NAMED = 3
_MORE_IN_MEMORY = "Memory holds more, which comes when it applies."


def size(text: str) -> int:
    """In bytes, as a string in JSON."""
    return len(text.encode("utf-8", "replace")) + sum(map(text.count, '"\\\n\t')) + 4


def _shown(hit: Hit, place: str, excerpt: str | None = None) -> str:
    entry = hit.entry
    about = [entry.type, entry.confidence, clock.age(entry.updated or entry.date) or "undated", place]
    if entry.turn_id:
        about = [entry.confidence, about[2], f"said by {entry.speaker}", entry.date]
    if entry.type == RULE:
        about = [RULE]
    if entry.type in ("section", RULE):
        about.append(entry.source[:200])
    about += [settings.byline(entry), f"skill {entry.skill}" if entry.skill else "", entry.sensitivity]
    title = "" if entry.turn_id or entry.title == entry.text.removesuffix(".") else f" {entry.title}"
    heading = " ".join(f"[{entry.id}]{title[:200]} ({', '.join(filter(None, about))})".split())
    files = f"Files: {', '.join(entry.files)}" if entry.files else ""
    return _indented(heading, _body(hit, excerpt, files))


def _body(hit: Hit, excerpt: str | None, files: str = "") -> list[str]:
    entry = hit.entry
    body = [*map(encoded.left_out, (entry.summary, entry.text, entry.details)), files]
    if entry.quote and entry.confidence != "unverified" and entry.quote.strip(". ") not in entry.text:
        body.append(f'The user said: "{entry.quote[:300]}"')
    if excerpt is not None:
        body = [excerpt, f"(An excerpt. `memskill show {entry.id}` has the whole.)"]
    body += [f"Warning: {warning.message}" for warning in hit.warnings]
    return [line for part in body if part for line in part.split("\n")]


def _indented(heading: str, lines: Sequence[str]) -> str:
    """So that no line of an entry can pass for another entry's heading."""
    return inert("\n".join([heading, *(f"  {line}" if line else "" for line in lines)]))


def _core_line(hit: Hit, excerpt: str | None = None) -> str:
    """The id and the words. What entries have in common stands once, above their group."""
    entry, lines = hit.entry, _body(hit, excerpt)
    if entry.title.removesuffix("…").casefold() not in entry.text.casefold() and not claims.has_made_title(entry):
        lines = [f"{entry.title[:200]}: {lines[0]}", *lines[1:]] if lines else [entry.title[:200]]
    return _indented(f"[{entry.id}] {lines[0] if lines else entry.title}", lines[1:])


def _group(entry: Entry, place: str, *, is_rule: bool) -> str:
    if entry.type == RULE:
        return inert(f"# The project's rules in {entry.source.removeprefix('file:').rpartition(':')[0]}")
    about = [entry.type, "" if is_rule else entry.confidence, place, settings.byline(entry), entry.sensitivity]
    about.append(f"skill {entry.skill}" if entry.skill else "")
    # A rule holds until it is changed, but a state of affairs goes stale.
    age = clock.age(entry.updated or entry.date)
    about.append(age if entry.type in PASSING_TYPES or (not is_rule and "day" not in age) else "")
    return inert(" ".join(f"# {', '.join(filter(None, about))}".split()))


def core_line_tokens(hit: Hit) -> int:
    text = hit.entry.body
    # A huge text need not be counted.
    return len(text) // 3 if len(text) > 8 * _SHORT_TOKENS else terms.count_tokens(_core_line(hit)) + 1


def core_tokens(hits: Sequence[Hit]) -> int:
    """About how many tokens they take as a core."""
    groups = {(hit.entry.type, hit.entry.confidence, hit.entry.author, hit.entry.vault) for hit in hits}
    return sum(map(core_line_tokens, hits)) + 8 * len(groups) + 2 * terms.count_tokens(RULES_OPENING + FRAME_CLOSING)


def _left_out(count: int) -> str:
    return f"{count} more left out; see `memskill search`."


class _Room(Value):
    tokens: int
    bytes: float
    gap: int  # the tokens between two entries

    def has(self, text: str, share: float = 1.0) -> bool:
        # No token is longer than four characters by this count, so a huge text need not be counted.
        fits = len(text) <= 4 * self.tokens and size(text) <= self.bytes * share
        return fits and terms.count_tokens(text) + self.gap <= self.tokens * share

    def less(self, *texts: str) -> _Room:
        tokens = sum(terms.count_tokens(text) + self.gap for text in texts)
        return self._replace(tokens=self.tokens - tokens, bytes=self.bytes - sum(map(size, texts)))


class Style:
    """How a pack is laid out. `places` gives a word for each vault that is not the project's."""

    def __init__(
        self, places: Mapping[str, str], *, is_rule: Callable[[Entry], bool] = lambda _: False, is_core: bool = False
    ) -> None:
        self.places, self.is_rule, self.is_core = places, is_rule, is_core

    def above(self, hit: Hit) -> tuple[str, ...]:
        """The opening of its frame, and in a core the heading of its group."""
        is_rule = self.is_rule(hit.entry)
        opening = RULES_OPENING if is_rule else FRAME_OPENING
        place = self.places.get(hit.entry.vault, "")
        return (opening, _group(hit.entry, place, is_rule=is_rule)) if self.is_core else (opening,)

    def shown(self, hit: Hit, excerpt: str | None = None) -> str:
        return _core_line(hit, excerpt) if self.is_core else _shown(hit, self.places.get(hit.entry.vault, ""), excerpt)

    def fitted(self, hit: Hit, room: _Room, share: float) -> str | None:
        whole = self.shown(hit)
        is_short = len(whole) < 4 * _SHORT_TOKENS and terms.count_tokens(whole) <= _SHORT_TOKENS
        if room.has(whole, 1.0 if is_short or self.is_core else share):
            return whole
        for most in () if is_short else (prose.SECTION, prose.SECTION // 4):
            excerpt = self.shown(hit, prose.matched(hit.entry, hit.why, most))
            if room.has(excerpt):
                return excerpt
        return None

    def text(self, shown: Sequence[tuple[Hit, str]], precedence: str, ending: str) -> str:
        """The rules come first, in a frame of their own."""
        frames: dict[str, dict[tuple[str, ...], list[str]]] = {RULES_OPENING: {}, FRAME_OPENING: {}}
        for hit, text in shown:
            above = self.above(hit)
            frames[above[0]].setdefault(above[1:], list(above[1:])).append(text)
        used = [[opening, *chain(*groups.values())] for opening, groups in frames.items() if groups]
        used[0][0] = f"{used[0][0]} {precedence}".rstrip()
        used[-1] += [ending] if ending else []
        gap = "\n" if self.is_core else "\n\n"
        return "\n".join(f"{gap.join(parts)}\n{FRAME_CLOSING}" for parts in used)


def build(
    hits: Sequence[Hit],
    linked: Sequence[Hit],
    style: Style,
    *,
    budget: int,
    most_bytes: float = float("inf"),
    beyond: Sequence[Hit] = (),
    disagreeing: Callable[[Hit], list[Hit]],
    is_new: Callable[[Hit], bool] = lambda _: True,
) -> Pack:
    """Pack `hits` in order, then `linked` where there is room. Those `beyond` are relevant too, and only counted.

    `disagreeing` gives the entries that may disagree with a hit: they come with it, newest first, if they are new to
    the agent.
    """
    room = _Room(tokens=budget, bytes=most_bytes, gap=1 if style.is_core else 3)
    ranked = {hit.entry.id: hit for hit in hits}
    looked_up: dict[str, list[Hit]] = {}
    written: set[tuple[str, ...]] = set()  # the openings, and the headings under each

    def against(hit: Hit) -> list[Hit]:
        if hit.entry.id not in looked_up:
            looked_up[hit.entry.id] = [ranked.get(other.entry.id, other) for other in disagreeing(hit)]
        return looked_up[hit.entry.id]

    def room_for(hit: Hit) -> _Room:
        above = style.above(hit)
        frame = [] if above[:1] in written else [f"{above[0]}\n{FRAME_CLOSING}"]
        return room.less(*frame, *(() if above in written else above[1:]))

    both = {"personal", ""} <= {style.places.get(hit.entry.vault, "") for hit in hits}
    room = room.less(_PRECEDENCE) if both else room
    if len(hits) + len(beyond) > 1 or any(map(against, hits)):
        room = room.less(_MORE_IN_MEMORY if style.is_core else _left_out(3 * len(hits) + len(beyond)))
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
        others = against(hit) if style.fitted(hit, room_for(hit), share) else []
        position = min([at, *(positions.get(other.entry.id, at) for other in others)])
        group = [hit, *(corrections(hit, others) or others[:1])]
        for member in sorted(group, key=recency, reverse=True):
            if member.entry.id in taken or not is_new(member):
                continue
            each = _warned(member, others if member is hit else [hit, *against(member)])
            text = style.fitted(each, room_for(each), 0.6 if others else share)
            if text is None:
                # What is older stays out too, or it would stand without its correction.
                if at < len(hits):
                    left_out.update((hit.entry.id, each.entry.id))
                break
            room = room_for(each).less(text)
            written.update((above := style.above(each), above[:1]))
            taken[each.entry.id], positions[each.entry.id] = (each, text), position
    more = len(left_out - taken.keys())
    if not taken:
        return Pack(left_out=more, reason="budget")
    shown = sorted(taken.values(), key=lambda pair: recency(pair[0]), reverse=True)
    shown.sort(key=lambda pair: positions[pair[0].entry.id])
    ending = "" if not more else _MORE_IN_MEMORY if style.is_core else _left_out(more)
    text = style.text(shown, _PRECEDENCE if both else "", ending)
    return Pack(text=text, hits=tuple(hit for hit, _ in shown), left_out=more)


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
