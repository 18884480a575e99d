"""The situation in words: the brief in ten lines, and its long form for picking work up again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from memskill.brief.situation import Situation
from memskill.entry import Entry
from memskill.messages import count
from memskill.reports.work import Brief
from memskill.results import Change, Hit, clipped, inert
from memskill.search import pack
from memskill.text.wording import ago, quoted, short

Sections = dict[str, list[str]]
# In the order in which they are shown.
LABELS = {
    "last": "Last conversation",
    "threads": "Open",
    "uncommitted": "Uncommitted",
    "commits": "Commits by others",
    "branches": "Branches by others",
    "deployments": "Deployed by others",
    "pull_requests": "Pull requests",
    "reviews": "Reviews due",
    "tickets": "Tickets",
    "stale": "May be out of date",
    "updated": "Brought up to date",
    "proposals": "Inbox",
    "private": "Your team could use",
    "failures": "Not available",
    "next": "Next",
}
MOST_LINES = 10
# The agent and the user each get it, beside the standing preferences, within a hook's 9,000 bytes.
MOST_BYTES = 2200
_WIDTHS = (320, 260, 200, 160, 130, 100, 70, 40, 20, 10)
_NEVER_CUT = ("updated", "proposals")
# Where there are too many lines, these join the line before them, in this order.
_JOINING = (
    "private",
    "branches",
    "proposals",
    "updated",
    "deployments",
    "reviews",
    "uncommitted",
    "threads",
    "tickets",
)

_HEADINGS = {
    "current_thread": "Current thread",
    "next_step": "Next step",
    "what_changed": "What changed",
    "needs_attention": "Needs attention",
    "keep_in_mind": "Keep in mind",
}
_MOST_OF_EACH = 8
_MOST_WORDS = 2000


def _named(entry: Entry) -> str:
    return f"{quoted(entry.title, 45)} ({entry.id})"


def _last(situation: Situation) -> Iterator[str]:
    last, checkpoint = situation.conversation, situation.checkpoint
    if last.summary:
        yield f"{ago(last.time)}, {quoted(last.summary, 280)}"
    elif last.asked:
        yield f"{ago(last.time)}, you asked {quoted(last.asked, 100)}"
    if last.answered and not last.summary:
        yield f"the answer began {quoted(last.answered, 80)}"
    if checkpoint.note or checkpoint.is_open:
        where = f" on {short(checkpoint.branch, 40)}" if checkpoint.branch else ""
        note = f", {quoted(checkpoint.note, 200)}" if checkpoint.note else ""
        yield f"checkpoint {ago(checkpoint.time)}{where}{note}"


def _threads(situation: Situation) -> Iterator[str]:
    checkpoint = situation.checkpoint
    if checkpoint.task:
        yield f"task {quoted(checkpoint.task, 120)}"
    yield from (f"plan {quoted(plan.title)} ({plan.progress})" for plan in checkpoint.plans)
    yield from (quoted(thread, 100) for thread in checkpoint.threads)
    yield from situation.conversation.threads
    yield from (f"work on branch {short(other.branch, 40)}" for other in situation.elsewhere)


def _next_steps(situation: Situation) -> Iterator[str]:
    """What blocks everything, then what was noted, then what others wait for, then what is merely open."""
    checkpoint = situation.checkpoint

    def called_for(section: str) -> list[str]:
        return [item.step for item in situation.news if item.section == section]

    yield from called_for("uncommitted")
    yield situation.conversation.next
    yield checkpoint.next
    for plan in checkpoint.plans:
        yield plan.owed[0].text if plan.owed else f"Finish the plan {quoted(plan.title)}: every box is ticked"
    if checkpoint.task:
        yield f"Go on with {quoted(checkpoint.task_title)}"
    yield from called_for("pull_requests")
    yield from (f"Take up {quoted(thread)}" for thread in checkpoint.threads)
    yield from called_for("reviews")
    yield from called_for("tickets")
    if situation.conversation.threads:
        yield "Take up what the last conversation left open"
    if called_for("uncommitted"):
        yield "Finish the work that is not committed or pushed"
    for hit in situation.changed:
        yield f"Check {hit.entry.id}; if it holds, run `memskill recheck {hit.entry.id}`"


def _sections(situation: Situation) -> Sections:
    found: Sections = {name: [] for name in LABELS}
    for item in sorted(situation.news, key=lambda item: item.section == "tickets" and not item.step):
        found[item.section].append(item.text)
    found["last"] += _last(situation)
    found["threads"] += _threads(situation)
    found["reviews"] += [f"entry {_named(entry)}, since {entry.review_after}" for entry in situation.due]
    found["stale"] += [f"{_named(each.entry)}: {each.news}" for each in situation.outdated]
    for hit in situation.changed:
        found["stale"].append(f"{_named(hit.entry)}: {short(hit.warnings[0].message, 200).removesuffix('.')}")
    found["updated"] += situation.updated
    if situation.proposals:
        found["proposals"] = [f"{count(situation.proposals, 'proposal waits', 'proposals wait')} in `memskill inbox`"]
    found["private"] += [f"{_named(entry)}: memskill move {entry.id} --shared" for entry in situation.shareable]
    found["failures"] += situation.failures
    if step := short(next(filter(None, _next_steps(situation)), ""), 300):
        found["next"] = [step]
    return found


def brief(situation: Situation) -> Brief:
    sections = {name: items for name, items in _sections(situation).items() if items}
    return Brief(text=fitted(sections), sections=sections)


def fitted(sections: Sections) -> str:
    """The sections in ten lines, each as wide as the budget allows."""
    for width in _WIDTHS:
        text = "\n".join(_lines(sections, width))
        if pack.size(text) <= MOST_BYTES:
            break
    return inert(text)


def _lines(sections: Sections, width: int) -> list[str]:
    names, lines = [], []
    for name, items in sections.items():
        for group in [[item] for item in items] if name == "failures" else [items]:
            names.append(name)
            lines.append(_line(name, group, width))
    for name in _JOINING:
        if len(lines) > MOST_LINES and name in names[1:]:
            at = names.index(name)
            lines[at - 1] += f". {lines[at]}"
            del names[at], lines[at]
    return lines


def _line(name: str, items: list[str], width: int) -> str:
    shown = [items[0] if name in _NEVER_CUT else clipped(items[0], width)]
    for item in items[1:]:
        if len("; ".join([*shown, item])) > width:
            break
        shown.append(item)
    more = f" (+{len(items) - len(shown):,} more)" if len(shown) < len(items) else ""
    return f"{LABELS[name]}: {'; '.join(shown)}{more}"


def resume(situation: Situation, commits: Sequence[str], changes: Sequence[Change], hits: Sequence[Hit]) -> Brief:
    """`commits` and `changes` to memory are those since the checkpoint. `hits` bear on the work."""
    found = _sections(situation)
    found["commits"] = [item for item in found["commits"] if item not in commits]

    def listed(*names: str) -> list[str]:
        return [line for name in names for line in _some(LABELS[name], found[name])]

    others = [f"{other.branch}, {ago(other.time)}" for other in situation.elsewhere]
    parts = {
        "current_thread": list(_current_thread(situation)),
        "next_step": found["next"],
        "what_changed": [
            *_some("Committed here", commits),
            *listed("commits", "branches", "deployments"),
            *_some("Memory", [short(change.message, 160) for change in changes]),
        ],
        "needs_attention": [
            *listed("uncommitted", "pull_requests", "reviews", "tickets", "stale", "proposals", "failures"),
            *_some("Open work on another branch", others),
        ],
        "keep_in_mind": list(map(_memory, hits)),
    }
    sections = {name: items for name, items in parts.items() if items}
    # Indented, so that no line of an item can pass for a heading.
    blocks = ([_HEADINGS[name], *(item.replace("\n", "\n  ") for item in items)] for name, items in sections.items())
    return Brief(text=inert("\n\n".join("\n- ".join(block) for block in blocks)), sections=sections)


def _current_thread(situation: Situation) -> Iterator[str]:
    checkpoint, last = situation.checkpoint, situation.conversation
    if checkpoint.task:
        is_all = checkpoint.task.removesuffix(".") == checkpoint.task_title
        words = "" if is_all else f"\nIn the user's words: {clipped(checkpoint.task, _MOST_WORDS)}"
        yield f"Task: {checkpoint.task_title}{words}"
    if checkpoint.time:
        where = f" on {checkpoint.branch}" if checkpoint.branch else ""
        note = f": {clipped(checkpoint.note, _MOST_WORDS)}" if checkpoint.note else ""
        yield f"Checkpoint {ago(checkpoint.time)}{where}{note}"
    yield from ("Plan " + "\n".join(plan.lines()) for plan in checkpoint.plans)
    yield from (f"Open thread {n}: {thread}" for n, thread in enumerate(checkpoint.threads, 1))
    if last.asked:
        yield f"Last conversation, {ago(last.time)}: {quoted(last.asked, 400)}"
    if last.summary:
        yield f"In sum: {quoted(last.summary, 800)}"
    elif last.answered:
        yield f"Its last answer began: {quoted(last.answered, 200)}"
    yield from (f"It left open: {thread}" for thread in last.threads)


def _some(label: str, items: Sequence[str]) -> list[str]:
    lines = [f"{label}: {item}" for item in items[:_MOST_OF_EACH]]
    if len(items) > _MOST_OF_EACH:
        lines.append(f"{label}: {len(items) - _MOST_OF_EACH:,} more")
    return lines


def _memory(hit: Hit) -> str:
    entry = hit.entry
    text = "" if entry.text.removesuffix(".") == entry.title else f": {short(entry.text, 240)}"
    warnings = "".join(f"\nWarning: {each.message}" for each in hit.warnings if each.code != "replaces")
    return f"[{entry.id}] {short(entry.title, 100)} ({entry.type}, {entry.confidence}){text}{warnings}"
