"""The long form of a brief, for picking work up again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from memskill import results
from memskill.brief import plans, sections
from memskill.brief.sections import Sections, Survey
from memskill.brief.work import Plan
from memskill.results import Change, Hit
from memskill.text.wording import ago, clipped, quoted, short

HEADINGS = {
    "current_thread": "Current thread",
    "next_step": "Next step",
    "what_changed": "What changed",
    "needs_attention": "Needs attention",
    "keep_in_mind": "Keep in mind",
}
_MOST_OF_EACH = 8
_MOST_WORDS = 2000


def plan_lines(plan: Plan) -> Iterator[str]:
    yield f"{plan.title}: {plans.progress(plan)}"
    yield from (f"  {n}. [{'x' if s.done else ' '}] {s.text}" for n, s in enumerate(plans.steps(plan.text), 1))


def _current(survey: Survey) -> Iterator[str]:
    work, last = survey.work, survey.conversation
    if work.task:
        yield f"Task: {work.task_title}" + f"\nIn the user's words: {clipped(work.task, _MOST_WORDS)}" * (
            work.task.removesuffix(".") != work.task_title
        )
    if work.time:
        where = f" on {work.branch}" * bool(work.branch)
        yield f"Checkpoint {ago(work.time)}{where}" + f": {clipped(work.note, _MOST_WORDS)}" * bool(work.note)
    yield from ("Plan " + "\n".join(plan_lines(plan)) for plan in work.plans)
    yield from (f"Open thread {n}: {thread}" for n, thread in enumerate(work.threads, 1))
    if last.asked:
        yield f"Last conversation, {ago(last.time)}: {quoted(last.asked, 400)}"
    if last.answered:
        yield f"Its last answer began: {quoted(last.answered, 200)}"
    yield from (f"It left open: {thread}" for thread in last.threads)


def _some(label: str, items: Sequence[str]) -> list[str]:
    more = [f"{label}: {len(items) - _MOST_OF_EACH:,} more"] * (len(items) > _MOST_OF_EACH)
    return [*(f"{label}: {item}" for item in items[:_MOST_OF_EACH]), *more]


def of(survey: Survey, commits: Sequence[str], changes: Sequence[Change], kept: Sequence[Hit]) -> Sections:
    """`commits` and `changes` to memory are those since the checkpoint. `kept` is the memory that bears on the work."""
    found = sections.of(survey)
    found["commits"] = [item for item in found.get("commits", []) if item not in commits]

    def listed(*names: str) -> list[str]:
        return [line for name in names for line in _some(sections.LABELS[name], found.get(name, []))]

    def memory(hit: Hit) -> str:
        entry = hit.entry
        text = "" if entry.text.removesuffix(".") == entry.title else f": {short(entry.text, 240)}"
        warnings = "".join(f"\nWarning: {each.message}" for each in hit.warnings if each.code != "replaces")
        return f"[{entry.id}] {short(entry.title, 100)} ({entry.type}, {entry.confidence}){text}{warnings}"

    others = [f"{other.branch}, {ago(other.time)}" for other in survey.elsewhere]
    parts = {
        "current_thread": list(_current(survey)),
        "next_step": found.get("next", []),
        "what_changed": [
            *_some("Committed here", commits),
            *listed("commits", "branches", "deployments"),
            *_some("Memory", [short(change.message, 160) for change in changes]),
        ],
        "needs_attention": [
            *listed("uncommitted", "pull_requests", "reviews", "tickets", "stale", "proposals", "failures"),
            *_some("Open work on another branch", others),
        ],
        "keep_in_mind": list(map(memory, kept)),
    }
    return {name: items for name, items in parts.items() if items}


def text(parts: Sections) -> str:
    """Indented, so that no line of an item can pass for a heading."""
    blocks = ([HEADINGS[name], *("- " + "\n  ".join(i.split("\n")) for i in items)] for name, items in parts.items())
    return results.inert("\n\n".join("\n".join(block) for block in blocks))
