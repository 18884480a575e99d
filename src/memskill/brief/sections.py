"""What was found, as the sections of a brief."""

from __future__ import annotations

from collections.abc import Iterator

from memskill.adapters.trackers.source import Answer, Item
from memskill.brief import plans
from memskill.brief.doubts import Outdated
from memskill.brief.last import Last
from memskill.brief.work import Work
from memskill.entry import Entry, Value
from memskill.messages import count
from memskill.results import Hit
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
# A conversation that went on this long after its checkpoint has more to say than the checkpoint.
_LATER_SECONDS = 900


class Survey(Value):
    """All that a brief is made from."""

    since: float
    work: Work
    elsewhere: tuple[Work, ...] = ()
    last: Last = Last()
    answers: tuple[Answer, ...] = ()
    changed: tuple[Hit, ...] = ()
    due: tuple[Entry, ...] = ()
    outdated: tuple[Outdated, ...] = ()
    updated: tuple[str, ...] = ()
    proposals: int = 0
    shareable: tuple[Entry, ...] = ()
    failures: tuple[str, ...] = ()

    @property
    def conversation(self) -> Last:
        """The last conversation, unless the checkpoint speaks for it."""
        is_noted = self.work.note or self.work.is_open
        return Last() if is_noted and self.last.time < self.work.time + _LATER_SECONDS else self.last

    def items(self) -> list[Item]:
        """The sources' news, each piece once. The first that a cached answer has in a section says its age."""
        found: dict[object, Item] = {}
        for answer in self.answers:
            marked = set()
            for item in answer.news.items:
                key = item.key or (item.section, item.text)
                if key not in found and (not item.time or item.time > self.since):
                    is_first = answer.cached_at and item.section not in marked
                    found[key] = (
                        item._replace(text=f"(as of {ago(answer.cached_at)}) {item.text}") if is_first else item
                    )
                    marked.add(item.section)
        return list(found.values())


def named(entry: Entry) -> str:
    return f"{quoted(entry.title, 45)} ({entry.id})"


def _last(survey: Survey) -> Iterator[str]:
    last, work = survey.conversation, survey.work
    if last.asked:
        yield f"{ago(last.time)}, you asked {quoted(last.asked, 100)}"
    if last.answered:
        yield f"the answer began {quoted(last.answered, 80)}"
    if work.note or work.is_open:
        where = f" on {short(work.branch, 40)}" * bool(work.branch)
        yield f"checkpoint {ago(work.time)}{where}" + f", {quoted(work.note, 200)}" * bool(work.note)


def _threads(survey: Survey) -> Iterator[str]:
    work = survey.work
    if work.task:
        yield f"task {quoted(work.task, 120)}"
    yield from (f"plan {quoted(plan.title)} ({plans.progress(plan)})" for plan in work.plans)
    yield from (quoted(thread, 100) for thread in work.threads)
    yield from survey.conversation.threads
    yield from (f"work on branch {short(other.branch, 40)}" for other in survey.elsewhere)


def next_step(survey: Survey) -> str:
    """What blocks everything, then what was noted, then what others wait for, then what is merely open."""
    work, items = survey.work, survey.items()

    def called_for(section: str) -> list[str]:
        return [item.step for item in items if item.section == section]

    def planned() -> Iterator[str]:
        for plan in work.plans:
            owed = plans.left(plan)
            yield owed[0].text if owed else f"Finish the plan {quoted(plan.title)}: every box is ticked"

    candidates = (
        *called_for("uncommitted"),
        survey.conversation.next,
        work.next,
        *planned(),
        work.task and f"Go on with {quoted(work.task_title)}",
        *called_for("pull_requests"),
        *(f"Take up {quoted(thread)}" for thread in work.threads),
        *called_for("reviews"),
        *called_for("tickets"),
        *["Take up what the last conversation left open"] * bool(survey.conversation.threads),
        *["Finish the work that is not committed or pushed"] * bool(called_for("uncommitted")),
        *(f"Check {hit.entry.id}; if it holds, run `memskill recheck {hit.entry.id}`" for hit in survey.changed[:1]),
    )
    return short(next(filter(None, candidates), ""), 300)


def _failures(survey: Survey) -> list[str]:
    """One for each source, however many repositories it failed for."""
    failed = {answer.name: answer.failure for answer in reversed(survey.answers) if answer.failure}
    return [*(f"{name}: {why}" for name, why in reversed(failed.items())), *survey.failures]


def of(survey: Survey) -> Sections:
    """Those that are not empty."""
    found: Sections = {name: [] for name in LABELS}
    for item in sorted(survey.items(), key=lambda item: item.section == "tickets" and not item.step):
        found[item.section].append(item.text)
    found["reviews"] += [f"entry {named(entry)}, since {entry.review_after}" for entry in survey.due]
    waiting = f"{count(survey.proposals, 'proposal waits', 'proposals wait')} in `memskill inbox`"
    found |= {
        "last": list(_last(survey)),
        "threads": list(_threads(survey)),
        "stale": [
            *(f"{named(each.entry)}: {each.news}" for each in survey.outdated),
            *(f"{named(hit.entry)}: {short(hit.warnings[0].message, 200).removesuffix('.')}" for hit in survey.changed),
        ],
        "updated": list(survey.updated),
        "proposals": [waiting] * bool(survey.proposals),
        "private": [f"{named(entry)}: memskill move {entry.id} --shared" for entry in survey.shareable],
        "failures": _failures(survey),
        "next": list(filter(None, [next_step(survey)])),
    }
    return {name: items for name, items in found.items() if items}
