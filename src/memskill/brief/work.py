"""The brief, checkpoints and plans.

Work in progress is private state, not memory, so it needs nobody's word and is not in history.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from memskill.adapters.trackers.git import Checkout
from memskill.brief import doubts, sections, visits
from memskill.brief.checkpoints import CheckpointStore, kept_text, read_plan, steps_in, ticked, with_file
from memskill.brief.situation import Situation, gather, own_shelf
from memskill.entry import lead
from memskill.errors import HistoryError, MemskillError, NotFoundError, RefusedError, UsageError
from memskill.messages import count
from memskill.reports.work import Brief, Checkpoint, Plan
from memskill.results import Hit, Saved
from memskill.search import conflicts, library, offering
from memskill.search.engine import NEVER
from memskill.search.filters import WANTED
from memskill.text import wording
from memskill.text.secrets import mask
from memskill.write import screen
from memskill.write.access import Access

_MOST_THREADS = 30
_MOST_KEPT_IN_MIND = 6


class Work:
    def __init__(self, access: Access) -> None:
        self._access = access

    @cached_property
    def _store(self) -> CheckpointStore:
        return CheckpointStore(self._access)

    def brief(self, *, session: str = "", hook_deadline: float = NEVER, mend: bool = False) -> Brief:
        """With `mend`, first bring up to date the entries that call something open which has ended."""
        situation = gather(self._access, session, hook_deadline)
        return sections.brief(self._mended(situation) if mend and situation.outdated else situation)

    def _mended(self, situation: Situation) -> Situation:
        access = self._access
        try:
            saved, done = doubts.mend(access.writer(access.place), situation.outdated)
        except MemskillError:
            # The brief still says that they are out of date, and the next start tries again.
            return situation
        if saved is None or saved.change is None:
            return situation._replace(proposals=conflicts.inbox_size(map(access.shelf, access.places())))
        summary = f"{count(len(done), 'entry', 'entries')} (undo: memskill undo {saved.change})"
        return situation._replace(
            outdated=[each for each in situation.outdated if each not in done],
            updated=(summary, *(f"{each.news}, in {wording.quoted(each.entry.title, 45)}" for each in done)),
        )

    def resume(self) -> Brief:
        from memskill.write import history

        situation = gather(self._access)
        head, since = situation.checkpoint.head, situation.checkpoint.time or situation.since
        commits, changes = [], []
        with suppress(HistoryError):
            recent = (
                each for each in history.ChangeLog(self._access).changes(50) if wording.seconds(each.time) > since
            )
            changes = [each for each in recent if each.op not in ("init", "baseline", "read") and not each.undone]
            if self._store.repo and head.isalnum():
                commits = Checkout(self._store.repo, NEVER).commits_since(head)
        return sections.resume(situation, commits, changes, self._in_mind(situation))

    def _in_mind(self, situation: Situation) -> list[Hit]:
        """What memory has on the work, then the standing preferences."""
        checkpoint, shelves = situation.checkpoint, self._access.library()
        about = [checkpoint.task, checkpoint.note, checkpoint.next, *checkpoint.threads]
        query = "\n".join(filter(None, [*about, *(plan.text for plan in checkpoint.plans), situation.last.asked]))
        relevant = library.relevant(shelves, query, WANTED).hits[:4] if query else ()
        hits = {hit.entry.id: hit for hit in (*relevant, *offering.standing(shelves))}
        return shelves.checked(list(hits.values())[:_MOST_KEPT_IN_MIND])

    def doubted(self) -> list[Hit]:
        """Every entry that waits for a recheck."""
        shelf = own_shelf(self._access)
        hits = {entry.id: Hit(entry=library.returned(entry), score=0.0) for entry in doubts.due(shelf)}
        hits |= {hit.entry.id: hit for hit in doubts.changed(shelf, NEVER, None)}
        return [h._replace(warnings=(*library.warnings(h.entry, WANTED), *h.warnings)) for h in hits.values()]

    def source_hints(self) -> list[str]:
        """How to turn on each remote source that nobody has chosen about, and that seems usable here."""
        if self._access.place.kind == "personal":
            return []
        repo, usable = self._store.repo, []
        with suppress(HistoryError):
            if repo and (slug := Checkout(repo, time.monotonic() + visits.GIT_SECONDS).slug("github.com")):
                usable.append(("brief.github", "on", f"pull requests, checks and deployments of {slug} from GitHub"))
        if os.environ.get("LINEAR_API_KEY"):
            usable.append(("brief.linear", "on", "your tickets from Linear"))
        if os.environ.get("JIRA_API_TOKEN"):
            usable.append(("brief.jira", "https://SITE.atlassian.net", "your tickets from Jira"))
        return [
            f"To have the brief show {what}: memskill config {name} {value}"
            for name, value, what in usable
            if self._access.settings.level(name) == "default"
        ]

    @contextmanager
    def _changing(self) -> Iterator[Checkpoint]:
        from memskill.storage.transaction import locked

        store = self._store
        with locked(self._access.place):
            yield store.current()

    def _save_as_of_now(self, checkpoint: Checkpoint) -> Checkpoint:
        head = ""
        if repo := self._store.repo:
            with suppress(HistoryError):
                head = Checkout(repo, time.monotonic() + visits.GIT_SECONDS).ask("rev-parse", "-q", "--verify", "HEAD")
        checkpoint = checkpoint._replace(head=head.strip(), time=time.time())
        self._store.save(checkpoint)
        return checkpoint

    def checkpoint(self, *, dry_run: bool = False, **changes: Any) -> Checkpoint:
        """It takes `note`, `next_step`, `threads`, `close`, `task`, `title` and `done`. The rest stays as it was."""
        if dry_run:
            return _changed(self._store.current(), **changes)
        with self._changing() as current:
            checkpoint = self._save_as_of_now(_changed(current, **changes))
        visits.note(self._access)
        return checkpoint

    def plans(self, title: str = "") -> list[Plan]:
        current = self._store.current()
        return [_plan_named(current, title)] if title else list(map(with_file, current.plans))

    def start_plan(self, text: str = "", *, title: str = "", file: str = "") -> Plan:
        """A plan of the same title is replaced."""
        text = read_plan(file) if file else kept_text(text, "The plan")
        with self._changing() as current:
            steps = steps_in(text)
            if not steps:
                raise UsageError("The plan has no checkbox. Write each step as a line like `- [ ] Add the cache`.")
            title = _kept_line(title, "The title") or lead(steps[0].text if steps[0].line == 0 else text)
            path = os.path.abspath(file) if file else ""
            plan = Plan(title=title, text=text, file=path, time=time.time(), steps=steps)
            # A step that was noted before the plan would hide the plan's own.
            self._save_as_of_now(current._replace(plans=(plan, *_other_plans(current, plan)), next=""))
        return plan

    def tick(self, steps: Iterable[str], title: str = "") -> Plan:
        with self._changing() as current:
            plan = _plan_named(current, title)
            texts = [step.text for step in plan.steps]
            plan = ticked(plan, [plan.steps[_pick(name, texts, "step")] for name in steps])
            self._save_as_of_now(current._replace(plans=(plan, *_other_plans(current, plan))))
        return plan

    def drop_plan(self, title: str = "") -> Plan:
        with self._changing() as current:
            plan = _plan_named(current, title)
            self._store.save(current._replace(plans=_other_plans(current, plan)))
        return plan

    def finish_plan(self, summary: str, *, title: str = "", quote: str = "", files: Iterable[str] = ()) -> Saved:
        """Record what a plan built. The entry comes first, so that a failure to save it loses nothing."""
        from memskill.write import screen
        from memskill.write.remember import remember

        plan = _plan_named(self._store.current(), title)
        if plan.owed:
            names = "; ".join(wording.short(step.text) for step in plan.owed[:5])
            raise RefusedError(
                f'"{plan.title}" is not finished, with {count(len(plan.owed), "box", "boxes")} unticked: {names}. '
                "Do and tick each, or start the plan again without the steps that the user gave up."
            )
        text = "\n\n".join(filter(None, (summary, "\n".join(f"- [x] {step.text}" for step in plan.steps))))
        project, built = self._access.place.project, f"Built: {plan.title}"[:200]
        entry = screen.entry(project, text=text, title=built, type="plan", quote=quote, files=list(files))
        saved = remember(self._access, entry)
        with self._changing() as current:
            self._store.save(current._replace(plans=_other_plans(current, plan)))
        return saved


def _changed(
    checkpoint: Checkpoint,
    *,
    note: str | None = None,
    next_step: str | None = None,
    threads: Iterable[str] = (),
    close: Iterable[str] = (),
    task: str | None = None,
    title: str = "",
    done: bool = False,
) -> Checkpoint:
    if done:
        checkpoint = Checkpoint(branch=checkpoint.branch, plans=checkpoint.plans, origin=checkpoint.origin)
    closed = {_pick(name, list(checkpoint.threads), "open thread") for name in close}
    still = [thread for n, thread in enumerate(checkpoint.threads) if n not in closed]
    if task is not None:
        if not (words := kept_text(task, "The task")):
            raise UsageError("The task is empty. Give the user's request, word for word.")
        if checkpoint.task not in ("", words):
            # It was never called done, so it must not vanish.
            still.append(f"Earlier task: {wording.short(checkpoint.task, 500)}")
        checkpoint = checkpoint._replace(task=words, task_title=_kept_line(title, "The title") or lead(words))
    elif title:
        raise UsageError("A title names a task. Give the task too.")
    given = (_kept_line(thread, "A thread") for thread in threads)
    every = tuple(dict.fromkeys(filter(None, (*still, *given))))
    if len(every) > _MOST_THREADS:
        raise UsageError(f"That makes {len(every)} open threads, and the most is {_MOST_THREADS}. Close some first.")
    return checkpoint._replace(
        time=time.time(),
        threads=every,
        note=checkpoint.note if note is None else kept_text(note, "The note"),
        next=checkpoint.next if next_step is None else _kept_line(next_step, "The next step"),
    )


def _kept_line(value: str, what: str) -> str:
    return mask(screen.line(value, what))


def _pick(name: str, among: list[str], what: str) -> int:
    """The position of the one that a number, or some of its words, names."""
    wanted = " ".join(name.split()).casefold()
    if wanted.isascii() and wanted.isdigit():
        found = [n for n in range(len(among)) if str(n + 1) == wanted]
    else:
        found = [n for n, each in enumerate(among) if each.casefold() == wanted][:1]
        found = found or [n for n, each in enumerate(among) if wanted and wanted in each.casefold()]
    if len(found) != 1:
        listed = "; ".join(f"{n}. {wording.short(each)}" for n, each in enumerate(among[:_MOST_THREADS], 1))
        advice = f"Give its number: {listed}" if among else f"There is no {what} on this branch."
        raise UsageError(f"{'More than one' if found else 'No'} {what} matches {name!r}. {advice}")
    return found[0]


def _plan_named(checkpoint: Checkpoint, title: str) -> Plan:
    titles = [plan.title for plan in checkpoint.plans]
    if not titles:
        raise NotFoundError("No plan is under way on this branch. Start one with `memskill plan start`.")
    if not title and len(titles) > 1:
        raise UsageError(f"Several plans are under way. Give the title of one: {'; '.join(titles)}")
    return with_file(checkpoint.plans[_pick(title, titles, "plan") if title else 0])


def _other_plans(checkpoint: Checkpoint, plan: Plan) -> tuple[Plan, ...]:
    return tuple(each for each in checkpoint.plans if each.title.casefold() != plan.title.casefold())
